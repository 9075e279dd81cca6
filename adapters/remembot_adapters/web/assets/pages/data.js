import { announce, download, get, request, session } from "../api.js";
import { h } from "../dom.js";
import { _, ngettext } from "../language.js";
import { attempt, button, card, heading, markdown, region, toast } from "../parts/controls.js";
import { askFor, askToConfirm } from "../parts/dialogs.js";

const withNoUndo = (preview) => [preview, _("There is no undo. Export gives you a copy first.")].join(" ");

export function data() {
  const choices = region(
    async () => ({ ...session.me, now: null, counts: null, installation: null, languages: session.languages }),
    settings,
  );
  return {
    parts: [choices],
    nodes: [
      heading(_("Your data"), _("Take it with you, bring more in, limit it, or erase it.")),
      h(
        "div.stack",
        card(_("Settings"), null, choices.node),
        card(_("Export and import"), null, h("ul.lines", exporting(), session.me.admitted && importing())),
        card(
          _("Erase"),
          null,
          h(
            "ul.lines",
            row(
              _("Erase everything"),
              _("All that the bot has about you, on all your linked accounts. You see what goes first."),
              button("button.danger", "bin", _("Erase everything"), () => attempt(askToErase)),
            ),
          ),
        ),
      ),
    ],
  };
}

const row = (title, about, ...actions) =>
  h("li.setting", h("span.grow", h("strong", title), h("span.muted", about)), h("span.actions", actions));

function settings({ consent, retention_days: days, zone, languages }) {
  const turn = (on) =>
    h(
      "button",
      { "data-key": "memory", onclick: () => attempt(() => request("PUT", "me/memory", { body: { on } })) },
      on ? _("Turn memory on") : _("Turn memory off"),
    );
  const memory = {
    on: () =>
      row(_("Memory is on"), _("Turning it off stops recalling and learning. Nothing is deleted."), turn(false)),
    off: () => row(_("Memory is off"), _("The bot recalls and learns nothing. What it had is still here."), turn(true)),
  };
  return h(
    "ul.lines",
    memory[consent]?.() ??
      row(_("Memory is not on"), _("Only what you save on purpose is kept."), turn(true), turn(false)),
    row(
      ngettext("Messages are kept for {count:,} day", "Messages are kept for {count:,} days", days),
      _("Facts, summaries and imports stay longer."),
      button("button", null, _("Change retention"), changeRetention),
    ),
    row(
      zone ? _("Your time zone is {zone}", { zone }) : _("Your time zone is not set"),
      zone ? _("This page and chat give dates in it.") : _("This page and chat give dates in UTC."),
      button("button", null, _("Change time zone"), changeZone),
    ),
    row(
      _("Your language is {name}", { name: languages.names[languages.current] }),
      [
        languages.chosen ? _("This page and chat use it.") : _("It follows your chat app, or else this browser."),
        languages.current !== "en" && [" ", _("It was translated by a language model.")],
      ],
      button("button", null, _("Change language"), changeLanguage),
    ),
  );
}

function changeLanguage() {
  const { chosen, names } = session.languages;
  const options = [["", _("Same as my chat app")], ...Object.entries(names)];
  askFor(
    _("Your language"),
    _("For this page and for chat."),
    { language: { label: _("Language"), options, value: chosen ?? "" } },
    ({ language }) => request("PUT", "session/language", { body: { language: language || null } }),
  );
}

const changeZone = () =>
  askFor(
    _("Your time zone"),
    _("Repeating reminders keep their local time."),
    { place: { label: _("A big city near you, or an offset such as UTC+2") } },
    (body) => request("PUT", "me/zone", { body }),
  );

function changeRetention() {
  const { retention_days: value, longest_retention_days: max } = session.me;
  const set = async (body) => ({ ...(await request("PUT", "me/retention", { body })), days: body.days });
  function tellOrAsk({ changed, deleting, text, days }, lead) {
    if (changed)
      return toast(
        ngettext("Messages are now kept for {count:,} day.", "Messages are now kept for {count:,} days.", days),
      );
    const preview = [lead, withNoUndo(text)].filter(Boolean).join("\n");
    askToConfirm(
      _("Shorten retention?"),
      preview,
      ngettext("Keep for {count:,} day", "Keep for {count:,} days", days),
      {
        act: () => set({ days, deleting }),
        then: (outcome) => tellOrAsk(outcome, _("Things have changed since I asked, so I did nothing.")),
      },
    );
  }
  askFor(
    _("How long messages are kept"),
    ngettext(
      "Choose 1 to {count:,} day. If stored messages would go sooner, you see how many first.",
      "Choose 1 to {count:,} days. If stored messages would go sooner, you see how many first.",
      max,
    ),
    { days: { label: _("Days"), type: "number", min: 1, max, value } },
    ({ days }) => set({ days: Number(days) }),
    tellOrAsk,
  );
}

const exporting = () =>
  row(
    _("Export"),
    _("The zip has everything of yours as JSON, which Import reads back, and as notes to read in any editor."),
    Object.entries({ zip: _("Download zip"), json: _("JSON only"), notes: _("Rooms' notes") }).map(([format, label]) =>
      button("button", null, label, () => attempt(() => download("export", { format }))),
    ),
  );

const importing = () =>
  row(
    _("Import"),
    _(
      "An export of Remembot, ChatGPT or Claude, a coding agent's transcript, Markdown, or a text or CSV list of facts.",
    ),
    button("button", "plus", _("Import a file"), chooseFile),
  );

function chooseFile() {
  const send = ({ file, encoding }, confirm) =>
    request("POST", "imports", { query: { name: file.name, encoding: encoding.trim(), confirm }, body: file });
  const fields = {
    file: { label: _("File"), type: "file" },
    encoding: { label: _("Encoding, only if letters come out wrong"), placeholder: "cp1250", required: false },
  };
  askFor(
    _("Import a file"),
    _("You see what is in it before anything is kept."),
    fields,
    async (chosen) => ({ chosen, ...(await send(chosen)) }),
    ({ chosen, text, adds }) =>
      askToConfirm(_("Import this?"), text, adds && _("Import"), {
        act: () => send(chosen, true),
        then: imported,
        harmless: true,
      }),
    _("Preview"),
  );
}

const imported = ({ id, text }) =>
  askToConfirm(_("Imported"), text, id && _("Undo import"), {
    act: () => request("DELETE", `imports/${id}`),
    then: (undone) => toast(markdown(undone.text)),
    leave: _("Close"),
  });

async function askToErase() {
  const { text, preview } = await get("me/fallout");
  askToConfirm(_("Erase everything?"), withNoUndo(text), _("Erase everything"), {
    act: () => request("DELETE", "me", { query: { preview } }),
    then: (done) =>
      announce("erased", [done.text, _("Messages in your chat app are its own copies: delete those there.")].join(" ")),
  });
}
