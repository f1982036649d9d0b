// What a Memory rests on and what it replaced, drawn in layers: each record above its premises.

import { h, svg } from "./dom.js";
import { meta, notice, tag } from "./parts.js";
import { memoryHref, stateTag, textOf, typeOf, typeTag } from "./record.js";

const [WIDTH, HEIGHT, GAP_X, GAP_Y] = [240, 104, 16, 64];
// How far the drawing is narrowed to fit, before it scrolls instead.
const NARROWEST = 0.42;
const RELATIONS = { rests_on: "rests on", supersedes: "replaces" };

function layersOf({ nodes, links }) {
  const depth = new Map(nodes.map(({ id }) => [id, 0]));
  // The bound on the rounds also ends a cycle, which an outside edit could make.
  for (let round = 0, moved = true; moved && round < nodes.length; round++) {
    moved = false;
    for (const { from, to } of links) {
      if (depth.get(to) > depth.get(from)) continue;
      depth.set(to, depth.get(from) + 1);
      moved = true;
    }
  }
  const depths = [...new Set(depth.values())].sort((a, b) => a - b);
  return depths.map((level) => nodes.filter(({ id }) => depth.get(id) === level));
}

function edge(relation, start, end) {
  const [x1, y1, x2, y2] = [start.x + WIDTH / 2, start.y + HEIGHT, end.x + WIDTH / 2, end.y - 2];
  const [turn, straight] = [y1 + GAP_Y / 2, y2 - GAP_Y / 3];
  return [
    svg("path", { class: relation, d: `M${x1} ${y1}C${x1} ${turn} ${x2} ${y1} ${x2} ${straight}V${y2}` }),
    svg("path", { d: `M${x2 - 5} ${y2 - 6}l5 6l5 -6` }),
  ];
}

function box({ id, state, record }, style, isRoot) {
  if (!record) return h("div.node.past", { style }, h("p.soft", {}, "A record that was forgotten"));
  const tone = isRoot ? ".root" : state === "verified" ? "" : ".past";
  const statusTag = record.reviewNeeded ? tag("needs review", "warn") : state !== "verified" && stateTag(record);
  return h(`a.node${tone}`, { style, href: memoryHref(id), title: textOf(record), "data-key": `node-${id}` },
    h("p", {}, textOf(record)), meta(statusTag || typeTag(typeOf(record))));
}

export function graph({ nodes, links, roots, truncated }) {
  const layers = layersOf({ nodes, links });
  const span = (boxes) => boxes * (WIDTH + GAP_X) - GAP_X;
  const width = span(Math.max(...layers.map((layer) => layer.length)));
  const height = layers.length * (HEIGHT + GAP_Y) - GAP_Y;
  const places = new Map(layers.flatMap((layer, level) => layer.map(({ id }, place) => [
    id, { x: (width - span(layer.length)) / 2 + place * (WIDTH + GAP_X), y: level * (HEIGHT + GAP_Y) },
  ])));
  const share = (x) => `${(100 * x) / width}%`;
  const placed = ({ x, y }) => ({ left: share(x), top: `${y}px`, width: share(WIDTH), height: `${HEIGHT}px` });
  const label = (id, { x, y }) => {
    const said = links.filter(({ to }) => to === id).map(({ relation }) => RELATIONS[relation]);
    const style = { left: share(x + WIDTH / 2), top: `${y}px` };
    return said.length > 0 && h("span.relation", { style }, [...new Set(said)].join(", "));
  };
  const size = { minWidth: `${width * NARROWEST}px`, maxWidth: `${width}px`, height: `${height}px` };
  return [
    h("div.scrolls", {}, h("div.graph", { style: size },
      svg("svg", { viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: "none", "aria-hidden": "true" },
        links.map(({ from, to, relation }) => edge(relation, places.get(from), places.get(to)))),
      layers.flat().map((node) => [
        label(node.id, places.get(node.id)), box(node, placed(places.get(node.id)), roots.includes(node.id)),
      ]))),
    truncated && notice("plain", "The graph goes on; open a record at its edge to see more."),
  ];
}
