// Where to draw a graph's nodes. The same graph always gets the same picture.

const ROUNDS = 300;
const TIDYING_ROUNDS = 40;
const ROOM = { x: 104, y: 62 };
const GOLDEN_ANGLE = 2.39996;
const GRAVITY = 0.9;
const MARGIN = { x: 64, y: 48 };

/** Nodes push each other away, edges pull, and the middle draws everything in. Returns `{x, y}` by id. */
export function layOut(ids, edges, width, height) {
  const points = new Map(
    ids.map((id, at) => [
      id,
      { x: Math.sqrt(at) * Math.cos(at * GOLDEN_ANGLE), y: Math.sqrt(at) * Math.sin(at * GOLDEN_ANGLE) },
    ]),
  );
  const all = [...points.values()];
  for (let round = 0; round < ROUNDS; round++) {
    for (const point of all) Object.assign(point, { dx: -GRAVITY * point.x, dy: -GRAVITY * point.y });
    all.forEach((one, at) => all.slice(at + 1).forEach((other) => pull(one, other, (distance) => -1 / distance)));
    for (const { source, target } of edges) pull(points.get(source), points.get(target), (distance) => distance / 2);
    for (const point of all) move(point, 0.3 * (1 - round / ROUNDS));
  }
  stretch(all, "x", width);
  stretch(all, "y", height);
  for (let round = 0; round < TIDYING_ROUNDS; round++) {
    all.forEach((one, at) => all.slice(at + 1).forEach((other) => makeRoom(one, other)));
    for (const point of all) point.x = Math.min(Math.max(point.x, MARGIN.x), width - MARGIN.x);
    for (const point of all) point.y = Math.min(Math.max(point.y, MARGIN.y), height - MARGIN.y);
  }
  return points;
}

function pull(one, other, force) {
  const [x, y] = [other.x - one.x, other.y - one.y];
  const distance = Math.hypot(x, y) || 0.01;
  const share = force(distance) / distance;
  one.dx += x * share;
  one.dy += y * share;
  other.dx -= x * share;
  other.dy -= y * share;
}

/** Move two nodes apart if their labels would overlap, by the shortest distance. */
function makeRoom(one, other) {
  const lack = (axis) => ROOM[axis] - Math.abs(other[axis] - one[axis]);
  if (lack("x") <= 0 || lack("y") <= 0) return;
  const axis = lack("x") < lack("y") ? "x" : "y";
  const step = (lack(axis) / 2) * (Math.sign(other[axis] - one[axis]) || 1);
  one[axis] -= step;
  other[axis] += step;
}

function move(point, farthest) {
  const share = Math.min(0.2, farthest / (Math.hypot(point.dx, point.dy) || 1));
  point.x += point.dx * share;
  point.y += point.dy * share;
}

function stretch(points, axis, size) {
  const values = points.map((point) => point[axis]);
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const scale = (size - 2 * MARGIN[axis]) / Math.max(most - least, 2);
  for (const point of points) point[axis] = size / 2 + (point[axis] - (least + most) / 2) * scale;
}
