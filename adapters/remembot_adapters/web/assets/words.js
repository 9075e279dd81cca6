// How dates, counts and audiences are written.

import { session } from "./api.js";
import { _, currentLanguage, locale, ngettext, numeral, phrase } from "./language.js";

export const DAY_MS = 86_400_000;
const NOUNS = { turn: phrase("message"), summary: phrase("summary"), instruction: phrase("set of instructions") };
export const PAST = {
  superseded: phrase("Replaced"),
  expired: phrase("Expired"),
  decayed: phrase("Faded"),
  merged: phrase("Merged"),
};
const AMOUNTS = {
  fact: (number) => ngettext("{count:,} fact", "{count:,} facts", number),
  turn: (number) => ngettext("{count:,} message", "{count:,} messages", number),
  summary: (number) => ngettext("{count:,} summary", "{count:,} summaries", number),
  "summary sentence": (number) => ngettext("{count:,} summary sentence", "{count:,} summary sentences", number),
  quote: (number) => ngettext("{count:,} quote", "{count:,} quotes", number),
  file: (number) => ngettext("{count:,} file", "{count:,} files", number),
  skill: (number) => ngettext("{count:,} skill", "{count:,} skills", number),
  instruction: (number) => ngettext("{count:,} set of instructions", "{count:,} sets of instructions", number),
  reminder: (number) => ngettext("{count:,} reminder", "{count:,} reminders", number),
  project: (number) => ngettext("{count:,} project", "{count:,} projects", number),
  person: (number) => ngettext("{count:,} person", "{count:,} people", number),
};
const UNITS = [
  ["year", 365 * DAY_MS],
  ["month", 30 * DAY_MS],
  ["day", DAY_MS],
  ["hour", 3_600_000],
  ["minute", 60_000],
];

/** By the bot's clock, which is the one that facts fade by. */
export const now = () => Date.parse(session.me.now);

const DATE = { year: "numeric", month: "short", day: "numeric" };
const TIME = { hour: "numeric", minute: "2-digit" };

/** In the person's zone, as in chat, whatever the browser's is. A browser knows UTC+05:30 as +05:30. */
const written = (at, parts, tag = locale()) =>
  new Date(at).toLocaleString(tag, { ...parts, timeZone: session.me.zone?.replace(/^UTC(?=[+-])/, "") ?? "UTC" });

export const day = (at) => written(at, DATE);
export const moment = (at) => written(at, { ...DATE, ...TIME, timeZoneName: "short" });
/** For a date with no time, such as 2026-03-14. */
export const calendarDay = (date) =>
  new Date(date).toLocaleDateString(locale(), { ...DATE, weekday: "short", timeZone: "UTC" });
/** The value of a field for a date and time. Sweden writes dates as such a field wants them. */
export const wallClock = (at) => written(at, { dateStyle: "short", timeStyle: "short" }, "sv").replace(" ", "T");
export const capital = (word) => word[0].toUpperCase() + word.slice(1);
export const noun = (type) => _(NOUNS[type] ?? type);
export const count = (number, type) => AMOUNTS[type]?.(number) ?? `${numeral(number)} ${noun(type)}`;

export function relative(at) {
  const gap = new Date(at) - now();
  const [unit, size] = UNITS.find(([name, length]) => Math.abs(gap) >= length * (name === "year" ? 2 : 1)) ?? [];
  return unit ? new Intl.RelativeTimeFormat(currentLanguage()).format(Math.round(gap / size), unit) : _("just now");
}

export function tally(counts) {
  return new Intl.ListFormat(currentLanguage()).format(
    Object.entries(counts).map(([type, number]) => count(number, type)),
  );
}

/** A short label, and the whole rule. */
export function audience({ reach, room, room_title: title, space }) {
  const place = { room: title ?? room };
  if (reach === "shared") return [_("Shared"), _("Used in any room, but only when you are the one asking.")];
  if (reach === "suspended")
    return [_("Suspended note"), _("Nobody else hears it while you are denied in {room}.", place)];
  if (reach === "note")
    return [
      _("Note for {room}", place),
      space
        ? _("Anyone in {room} and its server's public channels can hear it.", place)
        : _("Anyone in {room} can hear it.", place),
    ];
  if (room)
    return [
      place.room,
      space
        ? _("Used in private, and in {room} and its server's public channels when you are the one asking.", place)
        : _("Used in private, and in {room} when you are the one asking.", place),
    ];
  return [_("Private"), _("Used only in your private chats.")];
}

export const projectName = (id) => session.me.projects.find((project) => project.id === id)?.name;
