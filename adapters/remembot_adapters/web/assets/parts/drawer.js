// One memory in full, with all that can be done to it.

import { address, amend, go, leaveMemory } from "../address.js";
import { getUnlessGone, news, request, session } from "../api.js";
import { focusOn, h } from "../dom.js";
import { _, ngettext, phrase } from "../language.js";
import { PAST, audience, capital, day, moment, noun } from "../words.js";
import { attempt, button, iconButton, markdown, region } from "./controls.js";
import { decayChart } from "./decay.js";
import { askToForget, openDialog, restore } from "./dialogs.js";
import { cancelReminder, edit, moveReminder } from "./editing.js";
import { isNote, tags } from "./memories.js";
import { whatItWasGiven } from "./why.js";

const SOURCES = {
  message: phrase("You said this on {time}"),
  command: phrase("You saved this on {time}"),
  agent: phrase("An agent saved this on {time}"),
  url: phrase("You linked this on {time}"),
  output: phrase("You pasted this on {time}"),
};
const OTHER_SOURCE = phrase("You brought this on {time}");

let open = null;

export const openMemory = (id) => go({ memory: id });

/** Open, change or close the panel, to match the address. */
export function showMemory(id) {
  if (!id) return open?.close();
  open ??= panel();
  open.id = id;
}

function panel() {
  const drawer = {
    close() {
      if (open !== drawer) return;
      open = null;
      news.removeEventListener("refresh", content.refresh);
      dialog.close();
      if (address().memory) leaveMemory();
      if (document.activeElement === document.body || dialog.contains(document.activeElement)) focusOn(drawer.id);
    },
    show(id) {
      if (open !== drawer) return openMemory(id);
      amend({ memory: (drawer.id = id) });
      content.refresh();
    },
  };
  async function load() {
    const memory = await getUnlessGone(`memories/${drawer.id}`);
    return memory?.turn ? { ...memory, prompt: await getUnlessGone(`memories/${memory.id}/why`) } : memory;
  }
  const content = region(load, (memory) =>
    memory ? inFull(memory, drawer) : h("p.muted", _("This memory is gone, or is in another project.")),
  );
  const dialog = openDialog(
    "dialog.drawer",
    _("Memory"),
    h("div", iconButton("close", _("Close"), drawer.close), content.node),
  );
  news.addEventListener("refresh", content.refresh);
  dialog.addEventListener("close", drawer.close);
  return drawer;
}

function inFull(memory, drawer) {
  const { fact, skill, reminder, history, evidence, conversation, prompt } = memory;
  return [
    h("p.eyebrow", `${capital(noun(memory.type))} #${memory.id} · ${day(memory.at)}`),
    skill && h("h2", skill.name),
    h(fact ? "h2.words" : "p.words", memory.text),
    tags(memory),
    h("div.actions", actions(memory, drawer)),
    isNote(memory) &&
      memory.state === "active" &&
      h(
        "p.muted",
        markdown(_("To change this note, send `/edit {id}` and the new words in its room.", { id: memory.id })),
      ),
    prompt && section(_("What the answer was given"), whatItWasGiven(prompt, drawer.show)),
    skill && section(_("Steps"), h("pre", skill.body)),
    reminder && section(_("When"), h("p", due(memory))),
    section(_("Who hears it"), h("p", audience(memory.audience)[1])),
    fact && section(_("Strength"), decayChart(memory), h("p.muted", standing(fact))),
    evidence.length > 0 &&
      section(
        _("Evidence"),
        evidence.map((piece) => quoted(piece)),
      ),
    history.length > 1 &&
      section(
        _("History"),
        h(
          "ol.history",
          history.toReversed().map((each) => version(each, memory, drawer)),
        ),
      ),
    fact &&
      Object.keys(fact.entities).length > 0 &&
      section(
        _("It names"),
        h(
          "div.chips",
          Object.entries(fact.entities).map(([id, name]) => h("a.chip", { href: `#graph/${id}` }, name)),
        ),
      ),
    conversation && h("p", toConversation(conversation)),
  ];
}

function actions(memory, drawer) {
  const {
    id,
    fact,
    state,
    conversation,
    audience: { reach },
  } = memory;
  const change = (body) => () => attempt(() => request("PATCH", `memories/${id}`, { body }));
  const changeable = state === "active" && !conversation && !memory.reminder;
  const mayAdd = changeable && session.me.admitted;
  const isPending = memory.reminder && state === "active";
  return [
    mayAdd && !isNote(memory) && button("button", "edit", _("Edit"), () => edit(memory, { onSaved: drawer.show })),
    isPending && !memory.reminder.addressee && button("button", "bell", _("Move"), () => moveReminder(memory)),
    isPending && button("button", null, _("Cancel reminder"), () => cancelReminder(memory, drawer.close)),
    mayAdd && fact && button("button", "pin", fact.pinned ? _("Unpin") : _("Pin"), change({ pinned: !fact.pinned })),
    mayAdd && reach === "place" && button("button", "people", _("Share"), change({ shared: true })),
    changeable && reach !== "place" && button("button", "people", _("Unshare"), change({ shared: false })),
    state !== "active" && !memory.reminder && button("button", "ledger", _("Restore"), () => restore(id)),
    button("button.danger", "bin", _("Forget"), () => askToForget(memory, drawer.close)),
  ];
}

const section = (title, ...children) => h("section", h("h3", title), children);

const standing = ({ importance, uses, applies_to: subject }) => [
  ngettext(
    "Importance {importance} of 10, used {count:,} time.",
    "Importance {importance} of 10, used {count:,} times.",
    uses,
    { importance },
  ),
  subject && [" ", _("It applies to: {subject}.", { subject })],
];

function due({ state, reminder }) {
  const values = { time: moment(reminder.due_at) };
  if (state !== "active") return _("It was due {time}.", values);
  return reminder.repeats ? _("Due {time}, and it repeats.", values) : _("Due {time}.", values);
}

const toConversation = (id) => h("a", { href: `#conversations/${id}` }, _("See the conversation"));

const quoted = ({ quote, type, at, link, conversation }) =>
  h(
    "figure.evidence",
    h("blockquote", quote),
    h(
      "figcaption",
      h("span", _(SOURCES[type] ?? OTHER_SOURCE, { time: moment(at) })),
      conversation && toConversation(conversation),
      link?.startsWith("https://") &&
        h("a", { href: link, target: "_blank", rel: "noreferrer" }, _("Open the message")),
    ),
  );

const version = ({ id, text, state, at, fact }, shown, drawer) =>
  h(
    "li",
    { "data-hue": state === "active" ? "restored" : state },
    h(
      "button.plain",
      { "data-key": id, "aria-current": id === shown.id, onclick: () => drawer.show(id) },
      h("span.words", text),
      h(
        "small",
        state === "active"
          ? _("Since {date}", { date: day(at) })
          : [_("{start} to {end}", { start: day(at), end: day(fact.valid_until ?? at) }), " · ", _(PAST[state])],
      ),
    ),
  );
