import { get, session } from "../api.js";
import { h } from "../dom.js";
import { _ } from "../language.js";
import { button, card, empty, heading, paged } from "../parts/controls.js";
import { openMemory } from "../parts/drawer.js";
import { add } from "../parts/editing.js";
import { agentTag, line, placeTags } from "../parts/memories.js";
import { projectName } from "../words.js";

const PER_PAGE = 50;

export function skills() {
  const rules = paged(
    PER_PAGE,
    async (page) => ({ ...(await get("memories", { ...page, type: "instruction" })), project: session.project }),
    instructions,
  );
  const procedures = paged(
    PER_PAGE,
    (page) => get("memories", { ...page, type: "skill" }),
    ({ items }) =>
      items.length
        ? h("ul.lines", items.map(item))
        : empty(
            "skill",
            _("No skills yet"),
            _("After the bot walks you through something, say “save that as a skill”."),
          ),
  );
  return {
    parts: [rules, procedures],
    nodes: [
      heading(
        _("Skills and instructions"),
        _("How you want things done. Neither ever fades."),
        session.me.admitted && button("button.primary", "plus", _("Add a skill"), addSkill),
      ),
      h(
        "div.stack",
        card(_("Instructions"), _("Standing rules that only you write. They go into every answer."), rules.node),
        card(_("Skills"), _("Procedures that the bot looks up when they fit."), procedures.node),
      ),
    ],
  };
}

const item = (memory) =>
  line(
    memory,
    () => openMemory(memory.id),
    h(
      "span.grow",
      memory.skill && h("strong", memory.skill.name),
      h("span.words", memory.text),
      memory.skill && h("span.steps.clipped", memory.skill.body),
      h("span.tags", agentTag(memory), placeTags(memory)),
    ),
  );

function instructions({ items, project }) {
  const mayWrite = session.me.admitted && !items.some((rule) => !rule.audience.room && rule.project === project);
  const label = project ? _("Write instructions for this project") : _("Write instructions");
  const hint = project
    ? _("They apply in your private chats, in {project} only, beside your global ones.", {
        project: projectName(project),
      })
    : _("They apply in your private chats.");
  const write = () =>
    add("instruction", label, hint, {
      text: { label: _("Instructions"), rows: 5 },
    });
  return [
    items.length
      ? h("ul.lines", items.map(item))
      : empty("edit", _("No instructions yet"), _("Such as “keep answers short, and use metric units”.")),
    mayWrite && h("div.pager", button("button", "edit", label, write)),
  ];
}

function addSkill() {
  const fields = {
    name: { label: _("Name") },
    text: { label: _("When to use it") },
    body: { label: _("Steps"), rows: 8 },
  };
  add("skill", _("Add a skill"), _("It is kept as text, and never run. It replaces one of the same name."), fields);
}
