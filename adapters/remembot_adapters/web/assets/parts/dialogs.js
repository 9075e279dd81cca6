// Dialogs that ask for text or for confirmation.

import { announce, get, request } from "../api.js";
import { h } from "../dom.js";
import { count, tally } from "../words.js";
import { attempt, button, toast } from "./controls.js";

/** Escape, or a press outside, closes the dialog. */
export function openDialog(spec, label, ...children) {
  const dialog = h(spec, { "aria-label": label, onclose: () => dialog.remove() }, children);
  dialog.addEventListener("mousedown", (event) => event.target === dialog && dialog.close());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** `fields` maps each name to `{label, value, rows}`. If saving is refused, the words stay for another try. */
export function askFor(title, hint, fields, save) {
  const problem = h("p.problem", { role: "alert" });
  const submit = h("button.primary", "Save");
  async function onsubmit(event) {
    event.preventDefault();
    submit.disabled = true;
    try {
      await save(Object.fromEntries(new FormData(event.target)));
      dialog.close();
      announce("changed");
    } catch (error) {
      problem.textContent = error.message;
      submit.disabled = false;
    }
  }
  const inputs = Object.entries(fields).map(([name, { label, value = "", rows }]) =>
    h(
      "label",
      label,
      rows ? h("textarea", { name, rows, required: true }, value) : h("input", { name, value, required: true }),
    ),
  );
  const actions = h(
    "div.actions",
    button("button", null, "Cancel", () => dialog.close()),
    submit,
  );
  const dialog = openDialog(
    "dialog.modal",
    title,
    h("form", { onsubmit }, h("h2", title), h("p.muted", hint), inputs, problem, actions),
  );
}

export async function askToForget(memory, onForgotten) {
  const going = await get(`memories/${memory.id}/fallout`).catch((error) => toast(error.message));
  if (!going) return;
  const keep = h("input", { type: "checkbox" });
  const total = ({ counts, sentences }) => tally({ ...counts, ...(sentences && { "summary sentence": sentences }) });
  async function forget(erase) {
    const query = { erase, keep_unrelated: keep.checked, preview: going.preview };
    dialog.close();
    const gone = await attempt(() => request("DELETE", `memories/${memory.id}`, { query }));
    if (!gone) return;
    onForgotten();
    const undo = !erase && button("button", null, "Undo", () => restore(memory.id));
    toast(`${erase ? "Erased for good" : "Forgotten"}: ${total(gone)}.`, undo || null);
  }
  const dialog = openDialog(
    "dialog.modal",
    "Forget this?",
    h(
      "div",
      h("h2", "Forget this?"),
      h("blockquote", memory.text),
      h(
        "p.muted",
        `With whatever repeats it, and the answers written with it, that is ${total(going)}. `,
        "Forgetting can be undone from the ledger for 7 days. Erasing cannot.",
      ),
      going.staying.length > 0 &&
        h("p.muted", `These have some of the same words, and stay: #${going.staying.slice(0, 5).join(", #")}.`),
      going.unrelated_answers > 0 &&
        h("label.check", keep, `Keep ${count(going.unrelated_answers, "answer")} with no word in common`),
      h(
        "div.actions",
        button("button", null, "Cancel", () => dialog.close()),
        button("button.danger", null, "Erase now", () => forget(true)),
        button("button.primary", null, "Forget", () => forget(false)),
      ),
    ),
  );
}

export async function restore(id, query) {
  if (await attempt(() => request("POST", `memories/${id}/restore`, { query }))) toast(`#${id} is back.`);
}
