import { get, getUnlessGone, session } from "../api.js";
import { h } from "../dom.js";
import { _, ngettext } from "../language.js";
import { card, empty, heading, paged, region, searchBox } from "../parts/controls.js";
import { openMemory } from "../parts/drawer.js";
import { placeTags } from "../parts/memories.js";
import { count, moment, relative } from "../words.js";

const PER_PAGE = 20;

export const conversations = (id) => (id ? one(id) : all());

function all() {
  const box = searchBox(_("Search the messages and summaries"), () => list.restart());
  async function load(page) {
    const contains = box.input.value.trim();
    return { ...(await get("conversations", { ...page, contains })), contains };
  }
  const list = paged(PER_PAGE, load, lines);
  const about = ngettext(
    "Messages are kept for {count:,} day. After that, only a summary stays.",
    "Messages are kept for {count:,} days. After that, only a summary stays.",
    session.me.retention_days,
  );
  return {
    parts: [list],
    nodes: [heading(_("Conversations"), about), h("div.filters", box.node), h("section.card", list.node)],
  };
}

function lines({ items, contains }) {
  if (items.length) return h("ol.lines", items.map(line));
  if (contains)
    return empty(
      "search",
      _("No conversation has that"),
      _("Try another project, or search by meaning from the overview."),
    );
  return empty(
    "chat",
    _("No conversations yet"),
    _("What you say to the bot appears here, unless memory is off or you are off the record."),
  );
}

const traits = (held) =>
  h(
    "span.tags",
    h(
      "span.pill",
      { "data-hue": held.messages ? "summary" : "pruned" },
      held.messages ? count(held.messages, "turn") : _("Summary only"),
    ),
    placeTags(held),
    h("span.tag", moment(held.at)),
  );

const line = (held) =>
  h(
    "li",
    h(
      "a.line",
      { href: `#conversations/${held.id}`, "data-key": `conversation-${held.id}` },
      h("span.grow", h("span.words.clipped", held.match ?? held.summary?.text ?? held.opening), traits(held)),
      h("small.cost", relative(held.at)),
    ),
  );

function one(id) {
  const transcript = region(
    () => getUnlessGone(`conversations/${id}`),
    (held) =>
      !held
        ? h(
            "section.card",
            empty(
              "chat",
              _("Nothing is left of this conversation"),
              _("It was forgotten or erased, or it is in another project."),
            ),
          )
        : h(
            "div.stack",
            traits(held),
            held.summary && card(_("Summary"), null, h("div.transcript", bubble(held.summary))),
            card(
              _("Messages"),
              null,
              held.turns.length
                ? h("div.transcript", held.turns.map(bubble))
                : empty(
                    "chat",
                    _("The messages are gone"),
                    _("They were pruned or forgotten. The summary is still searched."),
                  ),
            ),
          ),
  );
  const back = h("a.button", { href: "#conversations" }, _("All conversations"));
  return {
    parts: [transcript],
    nodes: [
      heading(_("Conversation"), _("Open a message to forget it, or to see what an answer was given."), back),
      transcript.node,
    ],
  };
}

// How many characters of a long file are shown until it is opened.
const OPENING = 600;

const bubble = ({ id, text, at, turn }) =>
  h(
    "button.bubble",
    { "data-key": id, "data-role": turn?.role, title: moment(at), onclick: () => openMemory(id) },
    turn && h("small", { bot: "Remembot", person: _("You"), attachment: _("You sent") }[turn.role] ?? turn.speaker),
    h("span.words", turn?.role === "attachment" && text.length > OPENING ? `${text.slice(0, OPENING)}…` : text),
  );
