import { get, session } from "../api.js";
import { h } from "../dom.js";
import { card, empty, heading, paged, region } from "../parts/controls.js";
import { openMemory } from "../parts/drawer.js";
import { placeTags } from "../parts/memories.js";
import { count, moment, relative } from "../words.js";

const PER_PAGE = 20;

export const conversations = (id) => (id ? one(id) : all());

function all() {
  const list = paged(
    PER_PAGE,
    (page) => get("conversations", page),
    ({ items }) =>
      items.length
        ? h("ol.lines", items.map(line))
        : empty(
            "chat",
            "No conversations yet",
            "What you say to the bot appears here, unless memory is off or you are off the record.",
          ),
  );
  const about = `Messages are kept for ${count(session.me.retention_days, "day")}. After that, only a summary stays.`;
  return { parts: [list], nodes: [heading("Conversations", about), h("section.card", list.node)] };
}

const traits = (held) =>
  h(
    "span.tags",
    h(
      "span.pill",
      { "data-hue": held.messages ? "summary" : "pruned" },
      held.messages ? count(held.messages, "message") : "Summary only",
    ),
    placeTags(held),
    h("span.tag", moment(held.at)),
  );

const line = (held) =>
  h(
    "li",
    h(
      "a.line",
      { href: `#conversations/${held.id}`, "data-key": held.id },
      h("span.grow", h("span.words.clipped", held.summary?.text ?? held.opening), traits(held)),
      h("small.cost", relative(held.at)),
    ),
  );

function one(id) {
  const transcript = region(
    () => get(`conversations/${id}`),
    (held) =>
      h(
        "div.stack",
        traits(held),
        held.summary && card("Summary", null, h("div.transcript", bubble(held.summary))),
        card(
          "Messages",
          null,
          held.turns.length
            ? h("div.transcript", held.turns.map(bubble))
            : empty("chat", "The messages are gone", "They were pruned or forgotten. The summary is still searched."),
        ),
      ),
  );
  const back = h("a.button", { href: "#conversations" }, "All conversations");
  return {
    parts: [transcript],
    nodes: [heading("Conversation", "Open a message to forget it.", back), transcript.node],
  };
}

// How many characters of a long file are shown until it is opened.
const OPENING = 600;

const bubble = ({ id, text, at, turn }) =>
  h(
    "button.bubble",
    { "data-key": id, "data-role": turn?.role, title: moment(at), onclick: () => openMemory(id) },
    turn && h("small", { bot: "Remembot", person: "You", attachment: "You sent" }[turn.role] ?? turn.speaker),
    h("span.words", turn?.role === "attachment" && text.length > OPENING ? `${text.slice(0, OPENING)}…` : text),
  );
