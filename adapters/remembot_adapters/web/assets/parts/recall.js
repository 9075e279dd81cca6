// The query box: the ranking that chat uses, with each score drawn as the sum of its parts.

import { get } from "../api.js";
import { h } from "../dom.js";
import { _, decimal, phrase } from "../language.js";
import { card, empty, region, searchBox } from "./controls.js";
import { openMemory } from "./drawer.js";
import { line, tags } from "./memories.js";

const MOST_HITS = 6;
const MEANINGS = {
  saved: phrase("It was kept, not just said in passing"),
  words: phrase("It has the question's words"),
  meaning: phrase("It means something similar"),
  context: phrase("The conversation around it fits"),
  date: phrase("It is from the date asked about"),
  detail: phrase("It gives the sort of detail asked for"),
  kind: phrase("It is the kind of memory asked for"),
  link: phrase("It is linked to another match"),
  importance: phrase("How important it is"),
  recency: phrase("How recent it is"),
  speaker: phrase("Someone else said it"),
  repeat: phrase("It repeats a better match"),
};
const ORDER = Object.keys(MEANINGS);

export function recallCard() {
  const box = searchBox(_("Ask your memory something"), () => hits.refresh());
  const load = async () => (box.input.value.trim() ? get("search", { q: box.input.value, limit: MOST_HITS }) : null);
  const hits = region(load, (found) => (found ? findings(found) : h("div.invitation", invitation())));
  const about = _("What an answer would be given, and why.");
  const node = h("div.recall", card(_("Recall"), about, box.node, hits.node));
  return { node, refresh: hits.refresh };
}

const invitation = () =>
  empty(
    "search",
    _("Try a question"),
    _("Such as “what can't I eat?” Each match shows its score, split into the parts that add up to it."),
  );

function findings({ items, by_meaning: byMeaning }) {
  if (!items.length) return empty("search", _("Nothing matches"), _("Try other words, or another project."));
  const widest = (sign) =>
    Math.max(...items.map(({ parts }) => sum(Object.values(parts).map((value) => Math.max(sign * value, 0)))));
  const scale = { against: widest(-1), whole: widest(-1) + widest(1) || 1 };
  return [
    h(
      "ol.lines",
      items.map((each) => hit(each, scale)),
    ),
    !byMeaning && h("p.note", _("Searched by keywords only, because no embedder is available.")),
  ];
}

function hit({ memory, score, parts, relevant, why }, scale) {
  const named = Object.entries(parts)
    .filter(([, value]) => value)
    .sort(([a], [b]) => ORDER.indexOf(a) - ORDER.indexOf(b));
  return line(
    memory,
    () => openMemory(memory.id),
    h(
      relevant ? "span.grow" : "span.grow.weak",
      h("span.spread", h("span.words", memory.text), h("strong.score", { title: _("Score") }, signed(score))),
      tags(memory, relevant ? why : _("too weak for an answer")),
      bar(named, scale),
      h(
        "span.legend",
        named.map(([name, value]) =>
          h("span", { "data-hue": name, title: _(MEANINGS[name] ?? name) }, _(name), " ", signed(value)),
        ),
      ),
    ),
  );
}

/** What counts against a hit lies left of the zero line, and all the bars share one scale. */
function bar(parts, { against, whole }) {
  const share = (value) => `${(100 * Math.abs(value)) / whole}%`;
  const segment = ([name, value]) =>
    h(value < 0 ? "span.against" : "span", { "data-hue": name, style: { width: share(value) } });
  const losses = parts.filter(([, value]) => value < 0);
  const gap = against + sum(losses.map(([, value]) => value));
  return h(
    "span.score-bar",
    { "aria-hidden": true, style: { "--zero": share(against) } },
    h("i", { style: { width: share(gap) } }),
    losses.map(segment),
    parts.filter(([, value]) => value > 0).map(segment),
  );
}

const sum = (values) => values.reduce((total, value) => total + value, 0);
const signed = (value) => decimal(value, 2).replace("-", "−");
