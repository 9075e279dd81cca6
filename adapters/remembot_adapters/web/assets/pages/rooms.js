import { get } from "../api.js";
import { h } from "../dom.js";
import { _ } from "../language.js";
import { card, empty, heading, markdown, paged } from "../parts/controls.js";
import { openMemory } from "../parts/drawer.js";
import { tag } from "../parts/memories.js";
import { day } from "../words.js";

const PER_PAGE = 50;

export function rooms() {
  const list = paged(PER_PAGE, (page) => get("notes", page), notesByRoom, [_("Previous"), _("Next")]);
  const about = markdown(
    _(
      "Everyone's notes, in the rooms where you have spoken and still are. To change one, send `/edit` in its room, so that the room sees the change.",
    ),
  );
  return { parts: [list], nodes: [heading(_("Your rooms' notes"), about), list.node] };
}

function notesByRoom({ items }) {
  if (!items.length)
    return h(
      "section.card",
      empty("people", _("No notes yet"), markdown(_("In a room, `/note` saves one for everyone there."))),
    );
  const room = (notes) => card(notes[0].room_title ?? notes[0].room, null, h("ol.lines", notes.map(note)));
  return h("div.stack", [...Map.groupBy(items, ({ room: id }) => id).values()].map(room));
}

const note = ({ id, text, at, author, yours, pinned }) =>
  h(
    "li.entry",
    { "data-hue": "note" },
    h(
      "span.grow",
      yours ? h("button.plain.words", { "data-key": id, onclick: () => openMemory(id) }, text) : h("span.words", text),
      h(
        "span.tags",
        tag("people", yours ? _("You") : h("bdi", author || _("Someone"))),
        tag(null, `${day(at)} · #${id}`),
        pinned && tag("pin", _("Pinned for everyone")),
      ),
    ),
  );
