// The messages that are still being read. Asking for them starts the reading.

import { get, session } from "../api.js";
import { h } from "../dom.js";
import { _, ngettext } from "../language.js";
import { card, region } from "./controls.js";

const MOST_SHOWN = 5;
const LONGEST = 200;
const LOOK_AGAIN_MS = 2000;
const LOOK_AGAIN_AT_AN_IMPORT_MS = 15000;

/** New facts send a change event, but a message that held none does not. So this asks again while any are left. */
export function pendingCard() {
  let timer;
  function lookAgain() {
    if (!session.me || !pending.node.isConnected) return;
    if (document.hidden) timer = setTimeout(lookAgain, LOOK_AGAIN_MS);
    else pending.refresh();
  }
  async function load() {
    const found = await get("pending");
    clearTimeout(timer);
    if (found.total || found.imported)
      timer = setTimeout(lookAgain, found.total ? LOOK_AGAIN_MS : LOOK_AGAIN_AT_AN_IMPORT_MS);
    return found;
  }
  const pending = region(load, messages);
  pending.node.classList.add("pending");
  return pending;
}

function messages({ items, total, imported }) {
  if (!total && !imported) return null;
  const shown = items.slice(0, MOST_SHOWN);
  return card(
    total
      ? ngettext("Still reading {count:,} message", "Still reading {count:,} messages", total)
      : ngettext("Still reading {count:,} imported message", "Still reading {count:,} imported messages", imported),
    _("New facts will show up here by themselves."),
    total > 0 &&
      h(
        "ul.lines",
        shown.map(({ text }) => h("li.entry", h("span.words", shorten(text)))),
      ),
    total > shown.length && h("p.note", _("And {number:,} earlier.", { number: total - shown.length })),
    total > 0 &&
      imported > 0 &&
      h("p.note", ngettext("And {count:,} imported message.", "And {count:,} imported messages.", imported)),
  );
}

function shorten(text) {
  const letters = [...text.replace(/\s+/g, " ")];
  return letters.slice(0, LONGEST).join("") + (letters.length > LONGEST ? "…" : "");
}
