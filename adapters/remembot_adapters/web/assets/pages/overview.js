import { get, session } from "../api.js";
import { h } from "../dom.js";
import { _, counted, decimal, ngettext, numeral } from "../language.js";
import { card, empty, heading, markdown, region } from "../parts/controls.js";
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
      heading(_("Your memory"), _("What the bot knows about you, as it stands right now.")),
      totals.node,
      pending.node,
      h(
        "div.columns",
        card(_("Hot cache"), _("What goes into every answer, best first."), hot.node),
        h(
          "div.stack",
          recall.node,
          card(_("Lately"), h("a", { href: "#ledger" }, _("The whole ledger")), lately.node),
          installation.node,
        ),
      ),
    ],
  };
}

const figure = (page, number, label, about) =>
  h(
    "a.figure",
    { href: `#${page}`, "data-key": about },
    h("strong", numeral(number)),
    h("span", label, h("small", about)),
  );

const figures = (counts) =>
  h(
    "div.figures",
    figure(
      "facts",
      counts.fact,
      counted("Facts", counts.fact),
      session.me.projects.length ? _("in all your projects") : _("learned or saved"),
    ),
    figure(
      "conversations",
      counts.turn,
      counted("Messages", counts.turn),
      ngettext("kept for {count:,} day", "kept for {count:,} days", session.me.retention_days),
    ),
    figure("conversations", counts.summary, counted("Summaries", counts.summary), _("outlive the messages")),
    figure("skills", counts.skill, counted("Skills", counts.skill), _("loaded when needed")),
  );

function hotCache({ items, tokens, budget, overflow }) {
  const segment = ({ memory, tokens: cost }) =>
    h("span", { "data-hue": memory.fact.kind, title: memory.text, style: { width: `${(100 * cost) / budget}%` } });
  const meter = { role: "meter", "aria-label": _("Token budget"), "aria-valuenow": tokens, "aria-valuemax": budget };
  return [
    h(
      "div.budget",
      h(
        "p.spread",
        h(
          "span",
          ngettext("{used} of {count} token", "{used} of {count} tokens", budget, { used: h("strong", tokens) }),
        ),
        h("span", count(items.length, "fact")),
      ),
      h("div.meter", meter, items.map(segment)),
    ),
    items.length
      ? h(
          "ol.lines",
          items.map(({ memory, tokens: cost }) =>
            factLine(memory, h("small.cost", ngettext("{count} token", "{count} tokens", cost))),
          ),
        )
      : empty(
          "flame",
          _("Nothing is hot yet"),
          markdown(
            _(
              "Tell the bot something that always matters, such as `/remember I am allergic to peanuts`. It shows up here at once.",
            ),
          ),
        ),
    overflow > 0 &&
      h(
        "p.note",
        _("{number} more would be hot if they fitted. They are still found by recall.", { number: overflow }),
      ),
  ];
}

function forOperators(installation) {
  if (!installation) return null;
  const jobs = Object.values(installation.jobs_due).reduce((total, number) => total + number, 0);
  const size = _("{size} MB", { size: decimal(installation.database_bytes / 2 ** 20, 1) });
  return card(
    _("This installation"),
    _("As its operator you see counts, never anyone's memories."),
    h(
      "p.note",
      [count(installation.people, "person"), size, ngettext("{count:,} job due", "{count:,} jobs due", jobs)].join(
        " · ",
      ),
    ),
  );
}
