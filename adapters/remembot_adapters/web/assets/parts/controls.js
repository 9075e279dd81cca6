// The pieces that every page is made of.

import { announce, session } from "../api.js";
import { fill, h } from "../dom.js";
import { _ } from "../language.js";
import { icon } from "./icons.js";

const TYPING_PAUSE_MS = 180;
const TOAST_MS = 8000;

/** A part of a page that loads its own data, and is drawn again only when that has changed. */
export function region(load, draw) {
  const node = h("div.region");
  let latest = 0;
  let drawn;
  async function refresh() {
    const turn = ++latest;
    const [data, error] = await load().then(
      (loaded) => [loaded],
      (failure) => [null, failure],
    );
    const state = error ? error.message : JSON.stringify(data);
    if (turn !== latest || state === drawn || !session.me) return;
    drawn = state;
    fill(node, error ? h("p.problem", { role: "alert" }, error.message) : draw(data));
  }
  return { node, refresh };
}

/** A region that shows one page of a long list. `restart` loads the first, and `rewind` makes the next load do so. */
export function paged(limit, load, draw, [back, forth] = [_("Newer"), _("Older")]) {
  let offset = 0;
  const turnTo = (to) => {
    offset = to;
    return list.refresh();
  };
  async function loadPage() {
    const page = await load({ offset, limit });
    if (page.items.length || !offset) return { ...page, offset };
    offset = 0;
    return loadPage();
  }
  const turner = (label, to, disabled) =>
    h(
      "button",
      { disabled, "data-key": label, onclick: () => turnTo(to).then(() => list.node.scrollIntoView()) },
      label,
    );
  const pager = ({ total, items }) =>
    h(
      "div.pager",
      turner(back, offset - limit, !offset),
      _("{first}–{last} of {total:,}", { first: offset + 1, last: offset + items.length, total }),
      turner(forth, offset + limit, offset + limit >= total),
    );
  const list = region(loadPage, (page) => [draw(page), page.total > limit && pager(page)]);
  return { ...list, restart: () => turnTo(0), rewind: () => (offset = 0) };
}

export const heading = (title, about, ...actions) =>
  h("header.heading", h("div", h("h1", { tabindex: -1 }, title), h("p", about)), actions);

export const card = (title, about, ...children) =>
  h("section.card", h("header", h("h2", title), about && h("p", about)), children);

export const empty = (picture, title, ...advice) => h("div.empty", icon(picture), h("strong", title), h("p", advice));

export const button = (spec, picture, label, onclick) =>
  h(spec, { type: "button", "data-key": picture ?? label, onclick }, picture && icon(picture), label);

export const iconButton = (picture, label, onclick) =>
  h("button.bare", { type: "button", title: label, "aria-label": label, "data-key": picture, onclick }, icon(picture));

export function searchBox(label, onchange) {
  let pause;
  const oninput = () => {
    clearTimeout(pause);
    pause = setTimeout(onchange, TYPING_PAUSE_MS);
  };
  const input = h("input", {
    type: "search",
    placeholder: label,
    "aria-label": label,
    maxlength: 500,
    dir: "auto",
    oninput,
  });
  return { input, node: h("label.search", icon("search"), input) };
}

export const choice = (label, options, onchange) =>
  h(
    "select",
    { "aria-label": label, onchange },
    options.map(([value, text]) => h("option", { value }, text)),
  );

/** Carry out a change. A refusal is shown, and gives undefined. */
export async function attempt(change) {
  try {
    const result = await change();
    announce("changed");
    return result;
  } catch (error) {
    toast(error.message);
  }
}

/** A toast with an action takes the focus, and stays until it is dismissed. */
export function toast(text, { action, lasting = Boolean(action) } = {}) {
  document.querySelector(".toast")?.remove();
  const before = document.activeElement;
  function dismiss() {
    const hadFocus = node.contains(document.activeElement);
    node.remove();
    if (hadFocus) (before.isConnected && before !== document.body ? before : document.querySelector("h1")).focus();
  }
  const node = h(
    "div.toast",
    { role: "status", onkeydown: ({ key }) => key === "Escape" && dismiss() },
    h("span.words", text),
    action,
    lasting && iconButton("close", _("Dismiss"), dismiss),
  );
  // Whatever lies outside an open dialog can be neither seen well nor pressed.
  ([...document.querySelectorAll("dialog[open]")].at(-1) ?? document.body).append(node);
  action?.addEventListener("click", dismiss);
  action?.focus();
  if (!lasting) setTimeout(() => node.remove(), TOAST_MS);
}

/** The bot's own Markdown, which has only bold, code and escaped characters. */
export function markdown(text) {
  const plain = (piece) => piece.replace(/\\(.)/g, "$1");
  const marked = (piece) => (piece[0] === "`" ? h("code", piece.slice(1, -1)) : h("strong", plain(piece.slice(2, -2))));
  return text
    .split(/((?<!\\)\*\*.+?(?<!\\)\*\*|(?<!\\)`[^`]+`)/)
    .map((piece, at) => (at % 2 ? marked(piece) : plain(piece)));
}
