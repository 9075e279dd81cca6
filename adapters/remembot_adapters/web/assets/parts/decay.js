// A fact's strength over time: importance × exp(−rate × idle days). At 1 it fades.

import { h, svg } from "../dom.js";
import { _, decimal } from "../language.js";
import { DAY_MS, day, now, relative } from "../words.js";

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [420, 150, 24, 410, 18, 126];
const STEPS = 48;
const FLAT_DAYS = 180;

export function decayChart({ fact, state }) {
  const { daily_rate: rate, idle_since: since, fades_at: fades } = fact.decay;
  const ending = state === "active" ? (fact.expires_at ?? fades) : fact.valid_until;
  const start = Math.min(Date.parse(since), now());
  const end = Math.max(ending ? Date.parse(ending) : now() + FLAT_DAYS * DAY_MS, start + 1);
  const strength = (at) => fact.importance * Math.exp((-rate * (at - start)) / DAY_MS);
  const x = (at) => LEFT + ((RIGHT - LEFT) * (at - start)) / (end - start);
  const y = (value) => BOTTOM - ((BOTTOM - TOP) * value) / 10;
  const times = Array.from({ length: STEPS + 1 }, (_unused, step) => start + ((end - start) * step) / STEPS);
  const curve = `M${times.map((at) => `${x(at)},${y(strength(at))}`).join("L")}`;
  const label = (left, top, anchor, text) => svg("text", { x: left, y: top, "text-anchor": anchor }, text);
  const today = Math.min(now(), end);
  const said = caption(fact, state);
  return h(
    "figure.decay",
    svg(
      "svg",
      { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": _("Strength over time") },
      [1, 5, 10].map((value) => [
        svg(value === 1 ? "path.floor" : "path.rule", { d: `M${LEFT},${y(value)}H${RIGHT}` }),
        label(LEFT - 7, y(value) + 4, "end", value),
      ]),
      svg("path.area", { d: `${curve}V${BOTTOM}H${LEFT}z` }),
      svg("path.curve", { d: curve }),
      state === "active" && [
        svg("circle", { cx: x(today), cy: y(strength(today)), r: 4.5 }),
        svg(
          "text.now",
          { x: Math.min(x(today) + 4, RIGHT - 50), y: y(strength(today)) - 8 },
          _("now {strength}", { strength: decimal(strength(today), 1) }),
        ),
      ],
      label(LEFT, HEIGHT - 6, "start", day(start)),
      ending && label(RIGHT, HEIGHT - 6, "end", day(end)),
    ),
    h("figcaption", said),
  );
}

function caption(fact, state) {
  if (state !== "active")
    return fact.valid_until ? _("It left active memory on {date}.", { date: day(fact.valid_until) }) : "";
  if (fact.expires_at) return _("It keeps its strength until it expires on {date}.", { date: day(fact.expires_at) });
  const fades = fact.decay.fades_at;
  if (fades)
    return _("Unless it is used, it fades {when}, on {date}. Pin it to keep it.", {
      when: relative(fades),
      date: day(fades),
    });
  if (fact.pinned) return _("It never fades while it is pinned.");
  return fact.deliberate ? _("It never fades, because you saved it on purpose.") : _("This kind of fact never fades.");
}
