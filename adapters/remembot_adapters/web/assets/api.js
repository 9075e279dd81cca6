// The HTTP API, as this page uses it: with its cookie, inside the chosen project.

import { _, currentLanguage, speak } from "./language.js";

const ACCOUNT_HEADER = "X-Remembot-Account";
const RECONNECT_MS = 3000;
const SAVING_MS = 60_000;

export const session = { me: null, project: null, languages: null };

/** All tabs share one cookie, so each names the account that it shows. That outlasts a reload. */
export const keepTo = (account) => sessionStorage.setItem("account", encodeURIComponent(account));

function pageHeaders() {
  const account = sessionStorage.getItem("account");
  return {
    "X-Remembot-Page": "1",
    "X-Remembot-Language": currentLanguage(),
    ...(account && { [ACCOUNT_HEADER]: account }),
  };
}

/** Emits `changed`, `connection`, `signed-out` and `erased`. */
export const news = new EventTarget();
export const announce = (name, detail) => news.dispatchEvent(new CustomEvent(name, { detail }));

/** A query may name its own `project`; null is outside them all. The body is a file, or else is sent as JSON. */
async function send(method, path, { query = {}, body } = {}) {
  const given = Object.entries({ project: session.project, ...query }).filter(([, value]) => (value ?? "") !== "");
  const isJson = body && !(body instanceof File);
  const response = await fetch(`api/v1/${path}?${new URLSearchParams(given)}`, {
    method,
    headers: { ...pageHeaders(), ...(isJson && { "Content-Type": "application/json" }) },
    body: isJson ? JSON.stringify(body) : body,
  }).catch(() => Promise.reject(new Error(_("The bot can't be reached. Is it still running?"))));
  // Signing in names the account, so that another tab cannot sign in between this and the first request.
  if (response.headers.has(ACCOUNT_HEADER)) keepTo(decodeURIComponent(response.headers.get(ACCOUNT_HEADER)));
  if (response.ok) return response;
  const answer = await response.json().catch(() => null);
  if (response.status === 401 && session.me) announce("signed-out");
  const problem = new Error(answer?.error ?? _("The bot answered with error {status}.", { status: response.status }));
  throw Object.assign(problem, { status: response.status });
}

export const request = async (...details) => (await send(...details)).json().catch(() => null);
export const get = (path, query) => request("GET", path, { query });
export const getUnlessGone = (path) =>
  get(path).catch((error) => (error.status === 404 ? null : Promise.reject(error)));

/** Ask which language the page should be in. Returns whether that is another than it is in now. */
export async function languageDiffers() {
  session.languages = await get("session/language");
  return session.languages.current !== currentLanguage();
}

export async function loadLanguage() {
  if (!(await languageDiffers())) return;
  const { current } = session.languages;
  speak(current, await get(`session/messages/${current}`));
}

/** Save a file. A plain link cannot, because the cookie works only with the page's headers. */
export async function download(path, query) {
  const response = await send("GET", path, { query });
  const link = document.createElement("a");
  [, link.download] = response.headers.get("Content-Disposition").split('"');
  link.href = URL.createObjectURL(await response.blob());
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), SAVING_MS);
}

/** Follow changes while the tab shows. A hidden tab disconnects, because a browser has few connections to spare. */
export function watch() {
  let watching;
  const follow = () => {
    watching?.abort();
    if (!document.hidden) keepListening((watching = new AbortController()).signal);
  };
  document.addEventListener("visibilitychange", follow);
  follow();
}

async function keepListening(signal) {
  while (!signal.aborted && session.me) {
    try {
      await listen(signal);
      await get("me"); // The stream also ends when the session does, and this finds out.
    } catch {
      if (!signal.aborted) announce("connection", false);
    }
    await new Promise((resume) => setTimeout(resume, RECONNECT_MS));
  }
}

async function listen(signal) {
  const response = await fetch("api/v1/events", { headers: pageHeaders(), signal });
  if (!response.ok) return;
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    announce("connection", true);
    if (!/^:.*\n\n$/.test(read.value)) announce("changed");
  }
}
