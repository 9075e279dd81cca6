import { get, session } from "../api.js";
import { h } from "../dom.js";
import { _, pgettext, phrase } from "../language.js";
import { card, empty, heading, paged } from "../parts/controls.js";
import { askToForget } from "../parts/dialogs.js";
import { openMemory } from "../parts/drawer.js";
import { cancelReminder, edit, moveReminder } from "../parts/editing.js";
import { isNote, placeTags, tag } from "../parts/memories.js";
import { calendarDay, capital, now, wallClock } from "../words.js";

const PER_PAGE = 50;
const CHANNELS = { terminal: phrase("terminal"), web: phrase("web") };

export function reminders() {
  const turners = [_("Sooner"), _("Later")];
  const due = paged(PER_PAGE, (page) => get("reminders", page), reminderLines, turners);
  const plans = paged(PER_PAGE, (page) => get("plans", page), planLines, turners);
  const zone = session.me.zone
    ? _("Times are in your time zone, {zone}.", { zone: session.me.zone })
    : linked(_("Times are in UTC, until you [set your time zone]."), "#data");
  return {
    parts: [due, plans],
    nodes: [
      heading(_("Reminders and plans"), zone),
      h(
        "div.stack",
        card(_("Reminders"), _("Each is sent where you set it."), due.node),
        card(_("Plans"), _("Facts about what is ahead, or that end on a date. They send nothing."), plans.node),
      ),
    ],
  };
}

/** The words in square brackets become the link. */
const linked = (sentence, href) =>
  sentence.split(/[[\]]/).map((piece, at) => (at % 2 ? h("a", { href }, piece) : piece));

const row = ({ id, text, set_by: setBy }, tags, { move, cancel }) =>
  h(
    "li.entry.wrapping",
    { "data-hue": "plan" },
    h(
      "span.grow",
      setBy ? h("span.words", text) : h("button.plain.words", { "data-key": id, onclick: () => openMemory(id) }, text),
      h("span.tags", tags),
    ),
    h(
      "span.actions",
      [
        [_("Move"), move],
        [pgettext("a reminder or plan", "Cancel"), cancel],
      ].map(
        ([label, onclick]) =>
          onclick && h("button", { "data-key": `${label}-${id}`, "aria-label": `${label}: ${text}`, onclick }, label),
      ),
    ),
  );

function reminderLines({ items }) {
  if (!items.length)
    return empty(
      "bell",
      _("No reminders"),
      _("In chat, say “remind me tomorrow at 9am to call Mum”, and it appears here."),
    );
  const line = (each) =>
    row(
      each,
      [
        tag("bell", capital(each.schedule)),
        tag("chat", capital(_(CHANNELS[each.channel] ?? each.channel))),
        placeTags(each),
        each.set_by && tag(null, _("Set for you by {name}", { name: each.set_by })),
        !each.set_by &&
          each.reminder.addressee &&
          tag(null, _("For {name}, so move it in its room", { name: each.reminder.addressee })),
        each.suspended && tag(null, _("Suspended while you are denied there")),
        Date.parse(each.reminder.due_at) <= now() && tag(null, _("Not delivered yet")),
      ],
      { move: !each.reminder.addressee && (() => moveReminder(each)), cancel: () => cancelReminder(each) },
    );
  return h("ol.lines", items.map(line));
}

/** A plan for "next year" lasts from its first day to its last. */
function days({ day, fact }) {
  if (!day) return _("No date");
  const last = fact.expires_at && wallClock(Date.parse(fact.expires_at) - 1).split("T")[0];
  if (!fact.valid_from) return fact.kind === "plan" ? calendarDay(day) : _("Until {date}", { date: calendarDay(day) });
  return last > day ? _("{start} to {end}", { start: calendarDay(day), end: calendarDay(last) }) : calendarDay(day);
}

function planLines({ items }) {
  if (!items.length) return empty("facts", _("No plans"), _("Mention a trip or an appointment, and it appears here."));
  const move = (plan) => () => edit(plan, { title: _("Move this plan"), hint: _("Change the date in its words.") });
  const line = (plan) =>
    row(plan, [tag("ledger", days(plan)), placeTags(plan), isNote(plan) && tag(null, _("Move it in its room"))], {
      move: session.me.admitted && !isNote(plan) && move(plan),
      cancel: () => askToForget(plan),
    });
  return h("ol.lines", items.map(line));
}
