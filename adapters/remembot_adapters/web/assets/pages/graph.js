import { get } from "../api.js";
import { h, svg } from "../dom.js";
import { card, empty, heading, region, searchBox } from "../parts/controls.js";
import { factLine } from "../parts/fact-line.js";
import { layOut } from "../parts/layout.js";
import { capital, count } from "../words.js";

const MOST_LOADED = 500;
const MOST_LISTED = 40;
const PIXELS_PER_NODE = 22;
const LONGEST_LABEL = 20;
const HEIGHT = 520;

export function graph(first) {
  let chosen = Number(first) || null;
  let loading;
  const box = searchBox("Find a name", () => side.refresh());
  const picture = region(
    async () => ({
      ...(await (loading = get("graph", { limit: MOST_LOADED }))),
      chosen,
      width: picture.node.clientWidth,
    }),
    drawing,
  );
  const side = region(
    async () => {
      const { entities } = await loading;
      const wanted = box.input.value.trim().toLowerCase();
      const entity = !wanted && entities.find(({ id }) => id === chosen);
      if (entity) return { entity, facts: await get("memories", { entity: chosen, state: "all", limit: MOST_LOADED }) };
      return {
        names: entities.filter(({ name, aliases }) => [name, ...aliases].join("\n").toLowerCase().includes(wanted)),
      };
    },
    ({ entity, facts, names }) => (entity ? about(entity, facts) : index(names)),
  );
  return {
    parts: [picture, side],
    nodes: [
      heading("Graph", "The people, places and things in your facts. A line joins two that share a fact."),
      h("div.columns.wide", h("section.card", picture.node), h("div.stack", box.node, side.node)),
    ],
    choose(id) {
      chosen = Number(id) || null;
      box.input.value = "";
      if (chosen) side.node.scrollIntoView({ block: "nearest" }); // On a phone, its facts are below the picture.
    },
  };
}

function drawing({ entities, edges, chosen, width, total }) {
  if (!total)
    return empty("graph", "Nothing to connect yet", "Mention people, places or pets by name, and they appear here.");
  const near = new Set(
    edges.filter((edge) => touches(edge, chosen)).flatMap(({ source, target }) => [source, target]),
  ).add(chosen);
  const shown = pick(entities, near, chosen, Math.floor(width / PIXELS_PER_NODE));
  const ids = shown.map(({ id }) => id);
  const joined = edges.filter(({ source, target }) => ids.includes(source) && ids.includes(target));
  const at = layOut(ids, joined, width, HEIGHT);
  const edge = (each) => {
    const [from, to] = [at.get(each.source), at.get(each.target)];
    return svg(touches(each, chosen) ? "path.near" : "path", {
      d: `M${from.x},${from.y}L${to.x},${to.y}`,
      "stroke-width": Math.min(1 + each.facts / 2, 4),
    });
  };
  return [
    svg(
      "svg.graph",
      { viewBox: `0 0 ${width} ${HEIGHT}`, role: "group", "aria-label": "Graph" },
      joined.map(edge),
      shown.map((entity) => node(entity, at.get(entity.id), chosen, !ids.includes(chosen) || near.has(entity.id))),
    ),
    h(
      "p.legend.note",
      [...new Set(shown.map(({ type }) => type))].map((type) => h("span", { "data-hue": type }, type)),
      total > shown.length && `Showing ${shown.length} of ${total}`,
    ),
  ];
}

const touches = ({ source, target }, id) => source === id || target === id;

/** When not all nodes fit, keep the chosen one, then its neighbours, then the most mentioned. */
function pick(entities, near, chosen, most) {
  const rank = ({ id }) => (id === chosen) + near.has(id);
  const kept = new Set(entities.toSorted((a, b) => rank(b) - rank(a)).slice(0, most));
  return entities.filter((entity) => kept.has(entity));
}

function node({ id, name, type, facts }, { x, y }, chosen, lit) {
  const radius = Math.min(6 + 4 * Math.sqrt(facts), 24);
  const link = { href: id === chosen ? "#graph" : `#graph/${id}`, "aria-label": `${name}, ${count(facts, "fact")}` };
  return svg(
    lit ? "a" : "a.dim",
    { ...link, "data-key": id, "data-hue": type, "aria-current": id === chosen },
    svg("circle.halo", { cx: x, cy: y, r: radius + 6 }),
    svg("circle", { cx: x, cy: y, r: radius }),
    svg("text", { x, y: y + radius + 19 }, name.length > LONGEST_LABEL ? `${name.slice(0, LONGEST_LABEL - 1)}…` : name),
  );
}

const about = ({ name, type, aliases }, { items, total }) =>
  card(
    name,
    [capital(type), count(total, "fact"), aliases.length && `also ${aliases.join(", ")}`].filter(Boolean).join(" · "),
    h(
      "ul.lines",
      items.map((memory) => factLine(memory)),
    ),
  );

const index = (names) =>
  card(
    "Names",
    names.length ? "Choose one to see its facts." : "None found.",
    h(
      "div.chips.note",
      names
        .slice(0, MOST_LISTED)
        .map(({ id, name, type }) => h("a.chip", { href: `#graph/${id}`, "data-hue": type, "data-key": id }, name)),
    ),
  );
