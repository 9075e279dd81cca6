// What a past answer was given, as /why shows it in chat.

import { h } from "../dom.js";
import { _, ngettext, phrase } from "../language.js";
import { tags } from "./memories.js";

const HEADINGS = {
  instruction: phrase("Your standing instructions"),
  hot: phrase("Hot, so in every answer"),
  recalled: phrase("Recalled for this message"),
  background: phrase("Brought along as history"),
  looked_up: phrase("Looked up by the model"),
  no_room: phrase("Just missed, for lack of room"),
  too_weak: phrase("Just missed, as too weak a match"),
};

export function whatItWasGiven({ model, tokens, items, messages, gone }, open) {
  const given = ({ memory, why }) =>
    h(
      "li",
      h(
        "button.plain",
        { "data-key": `given-${memory.id}`, onclick: () => open(memory.id) },
        h("span.words.clipped", memory.text),
        tags(memory, why),
      ),
    );
  const groups = Map.groupBy(items, ({ use }) => use);
  return [
    h(
      "p",
      model
        ? ngettext("{model} read about {count:,} token.", "{model} read about {count:,} tokens.", tokens, { model })
        : _("No model answered: it came from the notebook."),
    ),
    Object.entries(HEADINGS).map(
      ([use, title]) => groups.has(use) && [h("h4", _(title)), h("ul.given", groups.get(use).map(given))],
    ),
    messages > 0 &&
      h(
        "p.muted",
        ngettext(
          "This conversation: {count:,} earlier message.",
          "This conversation: {count:,} earlier messages.",
          messages,
        ),
      ),
    gone > 0 &&
      h(
        "p.muted",
        _("It was also given {number} that have since been forgotten, or cannot be shown here.", { number: gone }),
      ),
    !items.length && !gone && h("p.muted", _("No memories.")),
  ];
}
