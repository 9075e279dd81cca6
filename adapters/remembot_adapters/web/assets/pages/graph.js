import { get } from "../api.js";
import { h, svg } from "../dom.js";
import { _ } from "../language.js";
import { card, empty, heading, paged, region, searchBox } from "../parts/controls.js";
import { factLine } from "../parts/fact-line.js";
import { layOut } from "../parts/layout.js";
import { capital, count } from "../words.js";

const PER_PAGE = 40;
const PIXELS_PER_NODE = 22;
const LONGEST_LABEL = 20;
const HEIGHT = 520;

export function graph(first) {
  let chosen = Number(first) || null;
  let loading;
  const box = searchBox(_("Find a name"), () => side.restart());
  async function loadPicture() {
    const width = picture.node.clientWidth;
    loading = get("graph", { around: chosen, limit: Math.max(Math.floor(width / PIXELS_PER_NODE), 1) });
    return { ...(await loading), chosen, width };
  }
  async function loadSide(page) {
    const contains = box.input.value.trim();
    const entity = !contains && (await loading).entities.find(({ id }) => id === chosen);
    if (entity) return { entity, ...(await get("memories", { ...page, entity: chosen, state: "all" })) };
    const { entities, total } = await get("graph", { ...page, contains });
    return { items: entities, total };
  }
  const picture = region(loadPicture, drawing);
  const side = paged(PER_PAGE, loadSide, (page) => (page.entity ? about(page) : index(page.items)), [
    _("Previous"),
    _("Next"),
  ]);
  return {
    parts: [picture, side],
    nodes: [
      heading(_("Graph"), _("The people, places and things in your facts. A line joins two that share a fact.")),
      h("div.columns.wide", h("section.card", picture.node), h("div.stack", box.node, side.node)),
    ],
    choose(id) {
      chosen = Number(id) || null;
      box.input.value = "";
      side.rewind();
      if (chosen) side.node.scrollIntoView({ block: "nearest" }); // On a phone, its facts are below the picture.
    },
  };
}

function drawing({ entities: shown, edges, chosen, width, total }) {
  if (!total)
    return empty(
      "graph",
      _("Nothing to connect yet"),
      _("Mention people, places or pets by name, and they appear here."),
    );
  const near = new Set(
    edges.filter((edge) => touches(edge, chosen)).flatMap(({ source, target }) => [source, target]),
  ).add(chosen);
  const ids = shown.map(({ id }) => id);
  const at = layOut(ids, edges, width, HEIGHT);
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
      { viewBox: `0 0 ${width} ${HEIGHT}`, role: "group", "aria-label": _("Graph") },
      edges.map(edge),
      shown.map((entity) => node(entity, at.get(entity.id), chosen, !ids.includes(chosen) || near.has(entity.id))),
    ),
    h(
      "p.legend.note",
      [...new Set(shown.map(({ type }) => type))].map((type) => h("span", { "data-hue": type }, _(type))),
      total > shown.length && _("Showing {shown} of {total}", { shown: shown.length, total }),
    ),
  ];
}

const touches = ({ source, target }, id) => source === id || target === id;

function node({ id, name, type, facts }, { x, y }, chosen, lit) {
  const radius = Math.min(6 + 4 * Math.sqrt(facts), 24);
  const link = { href: id === chosen ? "#graph" : `#graph/${id}`, "aria-label": `${name}, ${count(facts, "fact")}` };
  return svg(
    lit ? "a" : "a.dim",
    { ...link, "data-key": `node-${id}`, "data-hue": type, "aria-current": id === chosen },
    svg("circle.halo", { cx: x, cy: y, r: radius + 6 }),
    svg("circle", { cx: x, cy: y, r: radius }),
    svg("text", { x, y: y + radius + 19 }, name.length > LONGEST_LABEL ? `${name.slice(0, LONGEST_LABEL - 1)}…` : name),
  );
}

const about = ({ entity: { name, type, aliases }, items, total }) =>
  card(
    name,
    [capital(_(type)), count(total, "fact"), aliases.length && _("also {aliases}", { aliases: aliases.join(", ") })]
      .filter(Boolean)
      .join(" · "),
    h(
      "ul.lines",
      items.map((memory) => factLine(memory)),
    ),
  );

const index = (names) =>
  card(
    _("Names"),
    names.length ? _("Choose one to see its facts.") : _("None found."),
    h(
      "div.chips.note",
      names.map(({ id, name, type }) =>
        h("a.chip", { href: `#graph/${id}`, "data-hue": type, "data-key": `name-${id}` }, name),
      ),
    ),
  );
