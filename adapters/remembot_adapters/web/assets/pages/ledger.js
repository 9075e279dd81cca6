import { get } from "../api.js";
import { h } from "../dom.js";
import { _, phrase } from "../language.js";
import { choice, empty, heading, paged } from "../parts/controls.js";
import { restore } from "../parts/dialogs.js";
import { openMemory } from "../parts/drawer.js";
import { tag } from "../parts/memories.js";
import { capital, count, moment, noun, projectName, relative } from "../words.js";

const PER_PAGE = 50;
const REASONS = {
  forgotten: [phrase("Forgotten")],
  superseded: [phrase("Replaced")],
  merged: [phrase("Merged")],
  expired: [phrase("Expired"), phrase("its date passed")],
  decayed: [phrase("Faded"), phrase("unused for too long")],
  pruned: [phrase("Pruned"), phrase("past the time that messages are kept")],
  withdrawn: [phrase("Withdrawn"), phrase("a message was edited or deleted, or a fact unshared")],
  edited: [phrase("Edited")],
  undone: [phrase("Undone")],
  erased: [phrase("Erased"), phrase("gone for good")],
  restored: [phrase("Restored")],
};
const OUTCOMES = { sent: [phrase("Sent")], done: [phrase("Done")], undelivered: [phrase("Not delivered")] };
const ACTORS = { you: phrase("by you"), someone_else: phrase("by someone else") };

export function ledger() {
  const options = Object.entries(REASONS).map(([value, [label]]) => [value, _(label)]);
  const reason = choice(_("Reason"), [["", _("Every reason")], ...options], () => list.restart());
  const list = paged(PER_PAGE, (page) => get("ledger", { ...page, reason: reason.value }), ledgerLines);
  return {
    parts: [list],
    nodes: [
      heading(
        _("Ledger"),
        _("Nothing leaves your memory without a line here. What you forgot is listed without its words."),
        reason,
      ),
      h("section.card", list.node),
    ],
  };
}

export const ledgerLines = ({ items }) =>
  items.length
    ? h("ol.lines", items.map(entry))
    : empty(
        "ledger",
        _("Nothing to report"),
        _("When something is forgotten, replaced or fades, it is listed here with a way back."),
      );

function entry({ at, reason, by, type, memory, text, successor, amount, followers, restorable, project, outcome }) {
  const ended = type === "reminder" && reason === "expired" && (OUTCOMES[outcome] ?? [phrase("Over")]);
  const [label, cause] = ended || (REASONS[reason] ?? [capital(reason)]);
  const subject = memory
    ? `${capital(noun(type))} #${memory}`
    : type === "entity"
      ? _("A name in the graph")
      : count(amount, type);
  const remarks = [
    relative(at),
    ACTORS[by] && _(ACTORS[by]),
    cause && _(cause),
    successor && _("now #{id}", { id: successor }),
    followers && _("with {number} more", { number: followers }),
  ];
  const undo = {
    "data-key": `undo-${memory}`,
    "aria-label": _("Undo: bring back #{id}", { id: memory }),
    onclick: () => restore(memory, { instead: true }),
  };
  return h(
    "li.entry",
    { "data-hue": reason },
    h(
      "span.grow",
      text
        ? h("button.plain.words", { "data-key": `${memory}-${at}`, onclick: () => openMemory(memory) }, text)
        : h("span.words.muted", subject),
      h(
        "span.tags",
        h("span.pill", _(label)),
        project && tag("folder", projectName(project)),
        h("span.tag", { title: moment(at) }, remarks.filter(Boolean).join(" · ")),
      ),
    ),
    restorable && h("button", undo, _("Undo")),
  );
}
