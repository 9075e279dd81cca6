// Signing in, and showing the page that the address names.

import { address, amend } from "./address.js";
import { get, keepTo, languageDiffers, loadLanguage, news, request, session, watch } from "./api.js";
import { fill, h } from "./dom.js";
import { _, phrase } from "./language.js";
import { conversations } from "./pages/conversations.js";
import { data } from "./pages/data.js";
import { facts } from "./pages/facts.js";
import { graph } from "./pages/graph.js";
import { ledger } from "./pages/ledger.js";
import { overview } from "./pages/overview.js";
import { reminders } from "./pages/reminders.js";
import { rooms } from "./pages/rooms.js";
import { skills } from "./pages/skills.js";
import { button, markdown } from "./parts/controls.js";
import { showMemory } from "./parts/drawer.js";
import { applyTheme, door, shell, whose } from "./shell.js";

// Each `open` gives `{nodes, parts}`, and perhaps `choose`, to follow the address without being built again.
const PAGES = {
  overview: { label: phrase("Overview"), picture: "flame", open: overview },
  facts: { label: phrase("Facts"), picture: "facts", open: facts },
  reminders: { label: phrase("Reminders"), picture: "bell", open: reminders },
  graph: { label: phrase("Graph"), picture: "graph", open: graph },
  conversations: { label: phrase("Chats"), picture: "chat", open: conversations },
  skills: { label: phrase("Skills"), picture: "skill", open: skills },
  rooms: { label: phrase("Rooms"), picture: "people", open: rooms },
  ledger: { label: phrase("Ledger"), picture: "ledger", open: ledger },
  data: { label: phrase("Your data"), picture: "lock", open: data },
};
const app = document.getElementById("app");
const keyInAddress = () => location.hash.match(/^#key=(\w*)/)?.[1];
let frame;
let page;

async function start() {
  try {
    await loadLanguage();
    const spent = await useLink();
    const me = await get("me").catch(unlessRefused);
    if (spent) askForLink(_("That link has been used, or is too old"), me && wayBackTo(me));
    else if (me) enter(me);
    else askForLink(_("Your memory is private"));
  } catch (error) {
    fill(app, door(_("Something went wrong"), error.message));
  }
}

function enter(me) {
  keepTo(me.account);
  session.me = me;
  session.project = me.projects.find(({ active }) => active)?.id ?? null;
  frame = shell(PAGES);
  fill(app, frame.node);
  show();
  watch();
}

/** Sign in with the link in the address. Returns whether there was a link that no longer works. */
async function useLink() {
  const key = keyInAddress();
  if (key === undefined) return false;
  history.replaceState(null, "", location.pathname);
  const signingIn = request("POST", "session", { body: { key } });
  if (!(await signingIn.then(() => true, unlessRefused))) return true;
  await loadLanguage(); // Now it is known whose.
  return false;
}

const unlessRefused = (error) => (error.status === 401 ? null : Promise.reject(error));

/** The link may have been someone else's, so the memory that is signed in here opens only when asked for by name. */
const wayBackTo = (me) => button("button", null, _("Open the memory of {name}", { name: whose(me) }), () => enter(me));

function askForLink(title, otherWay) {
  const advice = markdown(_("Send the bot `/dashboard` in a private chat, and open the link that it gives you."));
  leave(title, advice, otherWay);
}

function leave(title, advice, action) {
  session.me = null;
  document.title = "Remembot";
  document.querySelectorAll("dialog, .toast").forEach((node) => node.remove());
  fill(app, door(title, advice, action));
}

/** Look into a project, if it still exists, and keep it in the address. */
function choose(project) {
  session.project = session.me.projects.find(({ id }) => id === project)?.id ?? null;
  amend({ project: session.project });
}

function show() {
  const { page: asked, id, project = session.project, memory } = address();
  const name = Object.hasOwn(PAGES, asked) ? asked : "overview";
  choose(project);
  if (!memory) showMemory(null); // Before the new page, which cannot take the focus while the panel is open.
  if (page?.name !== name || (page.id !== id && !page.choose)) {
    const first = !page;
    page = { name, id, ...PAGES[name].open(id) };
    fill(frame.main, page.nodes);
    frame.mark(name);
    document.title = [_(PAGES[name].label), whose(session.me), "Remembot"].join(" · ");
    if (!first) frame.main.querySelector("h1").focus({ preventScroll: true });
    scrollTo(0, 0);
  } else if (page.id !== id) {
    page.choose((page.id = id));
  }
  showMemory(memory);
  draw();
}

function draw() {
  news.dispatchEvent(new Event("refresh"));
  return Promise.all([...frame.parts, ...page.parts].map((part) => part.refresh()));
}

let stale = false;
let catchingUp = false;

/** However fast changes come, one round of loading runs at a time. */
async function catchUp() {
  stale = true;
  if (catchingUp) return;
  catchingUp = true;
  while (stale && session.me) {
    stale = false;
    const differs = await languageDiffers().catch(() => false);
    const me = await get("me").catch(() => null);
    if (!me || !session.me) break;
    if (differs && session.languages.signed_in) return location.reload();
    session.me = me;
    choose(session.project);
    await draw();
  }
  catchingUp = false;
}

function searchOnSlash(event) {
  const box = document.querySelector("input[type=search]");
  if (event.key !== "/" || !box || event.target.closest("input, textarea, select, dialog")) return;
  event.preventDefault();
  box.focus();
}

news.addEventListener("changed", catchUp);
news.addEventListener("erased", ({ detail }) => leave(_("Everything is erased"), detail));
news.addEventListener("signed-out", () => askForLink(_("You are signed out")));
addEventListener("hashchange", () => (keyInAddress() === undefined ? session.me && show() : location.reload()));
addEventListener("keydown", searchOnSlash);
applyTheme();
// A browser that loads the page ahead of time must not use the link up.
if (document.prerendering) document.addEventListener("prerenderingchange", start);
else start();
