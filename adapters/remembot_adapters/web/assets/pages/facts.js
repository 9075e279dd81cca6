import { get, session } from "../api.js";
import { h } from "../dom.js";
import { _ } from "../language.js";
import { button, choice, empty, heading, markdown, paged, searchBox } from "../parts/controls.js";
import { add } from "../parts/editing.js";
import { factLine } from "../parts/fact-line.js";
import { pendingCard } from "../parts/pending.js";
import { capital, day, projectName } from "../words.js";

const PER_PAGE = 50;
const KINDS = "profile constraint preference convention plan event decision progress correction failure note".split(
  " ",
);

export function facts() {
  const restart = () => list.restart();
  const box = searchBox(_("Filter by text"), restart);
  const kind = choice(_("Kind"), [["", _("Every kind")], ...KINDS.map((name) => [name, capital(_(name))])], restart);
  const state = choice(
    _("State"),
    [
      ["active", _("Current")],
      ["past", _("Past")],
      ["all", _("Current and past")],
    ],
    restart,
  );
  async function load(page) {
    const found = await get("memories", {
      ...page,
      contains: box.input.value.trim(),
      kind: kind.value,
      state: state.value,
    });
    return { ...found, filtered: Boolean(box.input.value || kind.value || state.value === "past") };
  }
  const list = paged(PER_PAGE, load, lines);
  const pending = pendingCard();
  return {
    parts: [pending, list],
    nodes: [
      heading(
        _("Facts"),
        _("Open one for the words it came from, its history, and when it will fade."),
        session.me.admitted && button("button.primary", "plus", _("Add a fact"), addFact),
      ),
      pending.node,
      h("div.filters", box.node, kind, state),
      h("section.card", list.node),
    ],
  };
}

function lines({ items, filtered }) {
  if (items.length)
    return h(
      "ul.lines",
      items.map((memory) => factLine(memory, h("small.cost", day(memory.at)))),
    );
  if (filtered)
    return empty("search", _("No fact matches"), _("Loosen the filters, or search by meaning from the overview."));
  return empty(
    "facts",
    _("No facts yet"),
    markdown(_("While memory is on, the bot picks out what will matter later. Or save one with `/remember`.")),
  );
}

function addFact() {
  const hint = session.project
    ? _("It is kept in private, in {project} unless it is about you, and never fades.", {
        project: projectName(session.project),
      })
    : _("It is kept in private, and never fades.");
  add("fact", _("Add a fact"), hint, { text: { label: _("Fact"), rows: 3 } });
}
