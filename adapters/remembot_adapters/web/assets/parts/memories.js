// A memory as a line in a list.

import { h } from "../dom.js";
import { _ } from "../language.js";
import { PAST, audience, capital, noun, projectName, relative } from "../words.js";
import { icon } from "./icons.js";

export const isNote = ({ audience: heard }) => heard.reach === "note";

export const tag = (picture, text, title) => h("span.tag", { title }, picture && icon(picture), text);

export function placeTags({ audience: heard, project }) {
  const [label, rule] = audience(heard);
  return [
    tag(heard.reach === "place" && !heard.room ? "lock" : "people", label, rule),
    project && tag("folder", projectName(project)),
  ];
}

export const agentTag = ({ agent }) =>
  agent && tag("skill", _("Saved by the agent {agent}", { agent }), _("Not your own words"));

export function tags(memory, ...more) {
  const { fact, turn, state, type } = memory;
  const what = turn?.role === "bot" ? _("answer") : noun(fact?.kind ?? type);
  return h(
    "span.tags",
    h("span.pill", { "data-hue": fact?.kind ?? type }, capital(what)),
    PAST[state] && h("span.pill", { "data-hue": state }, _(PAST[state])),
    fact?.pinned && tag("pin", _("Pinned")),
    fact?.basis === "confirmed" && tag("chat", _("The bot's words, which you confirmed")),
    agentTag(memory),
    placeTags(memory),
    more.map((text) => text && tag(null, text)),
  );
}

export function outlook({ fact, state }) {
  if (state !== "active") return null;
  if (fact.expires_at) return _("Expires {when}", { when: relative(fact.expires_at) });
  return fact.decay.fades_at && _("Fades {when}", { when: relative(fact.decay.fades_at) });
}

export const importance = (value) =>
  h(
    "span.importance",
    { title: _("Importance {value} of 10", { value }), style: { "--share": value / 10 } },
    h("span.unseen", _("Importance"), " "),
    value,
  );

export const line = (memory, onclick, ...children) =>
  h("li", h("button.line", { "data-key": memory.id, "data-state": memory.state, onclick }, children));
