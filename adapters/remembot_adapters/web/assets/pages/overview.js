import { get, session } from "../api.js";
import { h } from "../dom.js";
import { card, empty, heading, region } from "../parts/controls.js";
import { factLine } from "../parts/fact-line.js";
import { pendingCard } from "../parts/pending.js";
import { recallCard } from "../parts/recall.js";
import { count } from "../words.js";
import { ledgerLines } from "./ledger.js";

const LATEST_ENTRIES = 3;

export function overview() {
  const totals = region(async () => session.me.counts, figures);
  const hot = region(() => get("hot"), hotCache);
  const pending = pendingCard();
  const recall = recallCard();
  const lately = region(() => get("ledger", { limit: LATEST_ENTRIES }), ledgerLines);
  const installation = region(async () => session.me.installation, forOperators);
  return {
    parts: [totals, pending, hot, recall, lately, installation],
    nodes: [
      heading("Your memory", "What the bot knows about you, as it stands right now."),
      totals.node,
      pending.node,
      h(
        "div.columns",
        card("Hot cache", "What goes into every answer, best first.", hot.node),
        h(
          "div.stack",
          recall.node,
          card("Lately", h("a", { href: "#ledger" }, "The whole ledger"), lately.node),
          installation.node,
        ),
      ),
    ],
  };
}

const figure = (page, number, label, about) =>
  h(
    "a.figure",
    { href: `#${page}`, "data-key": label },
    h("strong", number.toLocaleString()),
    h("span", label, h("small", about)),
  );

const figures = (counts) =>
  h(
    "div.figures",
    figure("facts", counts.fact, "Facts", session.me.projects.length ? "in all your projects" : "learned or saved"),
    figure("conversations", counts.turn, "Messages", `kept for ${count(session.me.retention_days, "day")}`),
    figure("conversations", counts.summary, "Summaries", "outlive the messages"),
    figure("skills", counts.skill, "Skills", "loaded when needed"),
  );

function hotCache({ items, tokens, budget, overflow }) {
  const segment = ({ memory, tokens: cost }) =>
    h("span", { "data-hue": memory.fact.kind, title: memory.text, style: { width: `${(100 * cost) / budget}%` } });
  const meter = { role: "meter", "aria-label": "Token budget", "aria-valuenow": tokens, "aria-valuemax": budget };
  return [
    h(
      "div.budget",
      h("p.spread", h("span", h("strong", tokens), ` of ${budget} tokens`), h("span", count(items.length, "fact"))),
      h("div.meter", meter, items.map(segment)),
    ),
    items.length
      ? h(
          "ol.lines",
          items.map(({ memory, tokens: cost }) => factLine(memory, h("small.cost", `${cost} tokens`))),
        )
      : empty(
          "flame",
          "Nothing is hot yet",
          "Tell the bot something that always matters, such as ",
          h("code", "/remember I am allergic to peanuts"),
          ". It shows up here at once.",
        ),
    overflow > 0 && h("p.note", `${overflow} more would be hot if they fitted. They are still found by recall.`),
  ];
}

function forOperators(installation) {
  if (!installation) return null;
  const jobs = Object.values(installation.jobs_due).reduce((total, number) => total + number, 0);
  const size = `${(installation.database_bytes / 2 ** 20).toFixed(1)} MB`;
  return card(
    "This installation",
    "As its operator you see counts, never anyone's memories.",
    h("p.note", `${count(installation.people, "person")} · ${size} · ${count(jobs, "job")} due`),
  );
}
