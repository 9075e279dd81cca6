// Saving and rewording memories, moving and cancelling reminders, and saying what happened.

import { request, session } from "../api.js";
import { focusOn } from "../dom.js";
import { _, phrase } from "../language.js";
import { moment, projectName, wallClock, day } from "../words.js";
import { attempt, button, toast } from "./controls.js";
import { askFor, restore } from "./dialogs.js";

const EDITING = {
  fact: phrase("Edit this fact"),
  skill: phrase("Edit this skill"),
  instruction: phrase("Edit this set of instructions"),
};

/** Ask for a new memory's fields, save it, and move to its line. */
export const add = (type, title, hint, fields) =>
  askFor(
    title,
    hint,
    fields,
    (typed) => request("POST", "memories", { body: { type, ...typed } }),
    (saved) => {
      focusOn(saved.id);
      tell(saved, outcome(saved));
    },
  );

function outcome({ id, type, new: isNew, replaced, project, fact }) {
  return [
    isNew ? _("Kept as #{id}.", { id }) : _("That was known already, as #{id}.", { id }),
    ...new Set(replaced.map(({ text }) => _("It replaces “{text}”.", { text }))),
    fact?.expires_at && _("It holds until {date}.", { date: day(fact.expires_at) }),
    type === "fact" &&
      session.project &&
      !project &&
      _("It is global, so it applies outside {project} too.", { project: projectName(session.project) }),
  ];
}

/** More than one sentence stays until it is dismissed. */
function tell({ secrets }, sentences) {
  const warning = _("That looked like it held a secret ({kinds}), which was removed before saving.", {
    kinds: secrets.map((kind) => _(kind)).join(", "),
  });
  const told = [...sentences, secrets.length && warning].filter(Boolean);
  toast(told.join(" "), { lasting: told.length > 1 });
}

export function edit({ id, type, text, skill }, { title, hint, onSaved = focusOn }) {
  const fields = { text: { label: skill ? _("When to use it") : _("Wording"), value: text, rows: 3 } };
  if (skill) fields.body = { label: _("Steps"), value: skill.body, rows: 8 };
  askFor(
    title ?? _(EDITING[type]),
    hint ?? _("Who hears it stays the same. The old wording is kept as history."),
    fields,
    (body) => request("PATCH", `memories/${id}`, { body }),
    (saved) => {
      onSaved(saved.id);
      tell(saved, [saved.new ? _("Saved as #{id}.", { id: saved.id }) : _("Nothing was changed.")]);
    },
  );
}

export const moveReminder = ({ id, text, reminder }) =>
  askFor(
    _("Move this reminder"),
    reminder.repeats ? _("“{text}” repeats. Only its next time changes.", { text }) : _("“{text}”", { text }),
    {
      due_at: {
        label: _("New time, in {zone}", { zone: session.me.zone ?? "UTC" }),
        type: "datetime-local",
        value: wallClock(reminder.due_at),
      },
    },
    (body) => request("PATCH", `reminders/${id}`, { body }),
    (moved) => toast(_("Moved to {time}.", { time: moment(moved.reminder.due_at) })),
  );

export async function cancelReminder({ id, text }, onCancelled) {
  if (!(await attempt(() => request("DELETE", `reminders/${id}`)))) return;
  onCancelled?.();
  toast(_("Cancelled “{text}”.", { text }), { action: button("button", null, _("Undo"), () => restore(id)) });
}
