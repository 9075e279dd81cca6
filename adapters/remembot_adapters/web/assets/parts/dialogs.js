// Dialogs that ask for text or for confirmation.

import { announce, get, request } from "../api.js";
import { focusOn, h } from "../dom.js";
import { _, ngettext } from "../language.js";
import { tally } from "../words.js";
import { attempt, button, choice, markdown, toast } from "./controls.js";

/** What was typed into the forms that Escape closed, for when they are opened again. */
const drafts = new Map();

/** Escape closes the dialog. So does a press outside it, unless it holds a form. */
export function openDialog(spec, label, ...children) {
  const dialog = h(spec, { "aria-label": label, onclose: () => dialog.remove() }, children);
  if (!dialog.querySelector("form"))
    dialog.addEventListener("mousedown", (event) => event.target === dialog && dialog.close());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** A form that runs `act` on its values, and hands the result to `then`. If that is refused, it stays open. */
function openForm(title, children, submit, { act, then, leave = _("Cancel"), onLeave }) {
  const problem = h("p.problem", { role: "alert" });
  let busy = false;
  async function onsubmit(event) {
    event.preventDefault();
    if (busy) return;
    // A disabled button would lose the focus.
    submit.ariaBusy = busy = true;
    try {
      const result = await act(Object.fromEntries(new FormData(event.target)));
      close();
      announce("changed");
      then?.(result);
    } catch (error) {
      problem.textContent = error.message;
      submit.ariaBusy = busy = false;
    }
  }
  function close() {
    onLeave?.();
    dialog.close();
  }
  const actions = h("div.actions", button("button", null, leave, close), submit);
  const dialog = openDialog("dialog.modal", title, h("form", { onsubmit }, h("h2", title), children, problem, actions));
}

/** `fields` maps each name to a `label` and its input's attributes. `rows` makes a text area, `options` a menu. */
export function askFor(title, hint, fields, act, then, label = _("Save")) {
  const key = JSON.stringify([title, hint, fields]);
  const draft = drafts.get(key) ?? {};
  const input = ([name, { label: caption, value = "", options, ...attributes }]) => {
    const oninput = () => attributes.type !== "file" && drafts.set(key, Object.assign(draft, { [name]: node.value }));
    const node = options
      ? choice(caption, options, oninput)
      : h(attributes.rows ? "textarea" : "input", { required: true, dir: "auto", oninput, ...attributes });
    node.name = name;
    node.value = draft[name] ?? value;
    return h("label", caption, node);
  };
  const children = [h("p.muted", hint), Object.entries(fields).map(input)];
  openForm(title, children, h("button.primary", label), { act, then, onLeave: () => drafts.delete(key) });
}

/** Show a preview in Markdown. Without a `label` there is nothing to confirm. */
export function askToConfirm(title, preview, label, steps) {
  const submit = label && h(steps.harmless ? "button.primary" : "button.danger", label);
  openForm(title, h("p.words", markdown(preview)), submit, label ? steps : { leave: _("Close") });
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
    onForgotten?.();
    const undo = !erase && button("button", null, _("Undo"), () => restore(memory.id));
    const values = { total: total(gone) };
    toast(erase ? _("Erased for good: {total}.", values) : _("Forgotten: {total}.", values), { action: undo || null });
  }
  const dialog = openDialog(
    "dialog.modal",
    _("Forget this?"),
    h(
      "div",
      h("h2", _("Forget this?")),
      h("blockquote", memory.text),
      h(
        "p.muted",
        _("With whatever repeats it, and the answers written with it, that is {total}.", { total: total(going) }),
        " ",
        _("Forgetting can be undone from the ledger for 7 days. Erasing cannot."),
      ),
      going.staying.length > 0 &&
        h(
          "p.muted",
          _("These have some of the same words, and stay: {ids}.", {
            ids: going.staying
              .slice(0, 5)
              .map((id) => `#${id}`)
              .join(", "),
          }),
        ),
      going.unrelated_answers > 0 &&
        h(
          "label.check",
          keep,
          ngettext(
            "Keep {count:,} answer with no word in common",
            "Keep {count:,} answers with no word in common",
            going.unrelated_answers,
          ),
        ),
      h(
        "div.actions",
        button("button", null, _("Cancel"), () => dialog.close()),
        button("button.danger", null, _("Erase now"), () => forget(true)),
        button("button.primary", null, _("Forget"), () => forget(false)),
      ),
    ),
  );
}

export async function restore(id, query) {
  if (!(await attempt(() => request("POST", `memories/${id}/restore`, { query })))) return;
  toast(_("#{id} is back.", { id }));
  focusOn(id);
}
