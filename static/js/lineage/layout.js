// Places boxes to suit the room: in ranks from left to right or, where it is narrow, one below another.
// A box has `id`, `layer`, `width`, `height`, `port(row)` and `resize(width)`, and is given its `x` and `y`.
import { joinRanks, rankBoxes, ranksLacking, splitRanks } from "./ranks.js";
import { drawRoutes, findRoutes } from "./routes.js";

const RANK = { least: 140, wanted: 178 }; // the width of a card and its gutter
const CARD = { narrowest: 124, roomy: 230, widest: 300 };
const GUTTER = { least: 36, busy: 64, widest: 190 }; // between ranks: the only place where lines bend
const GAP = { least: 8, widest: 44, lane: 6 };
const OUTER = 6; // before the first rank, and after the last
const MARGIN_FOR_LINES = 84; // beside stacked cards
const BAND_LABEL = 30;

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const mean = (numbers) => sum(numbers) / numbers.length;
const clamp = (least, number, most) => Math.min(most, Math.max(least, number));

/** Returns each line's points, the layers' bands and the bounds of all. `split` lets a tall rank become several. */
export function layOut(boxes, lines, room, split) {
  const ranks = rankBoxes(boxes, lines);
  const bands = joinRanks(ranks, 1);
  if (room.width < Math.min(7, Math.max(4, bands.length)) * RANK.least) return stacked(bands, lines, room);
  const most = Math.floor(room.width / RANK.wanted);
  if (!split) return across(joinRanks(ranks, most), lines, room);
  const joined = joinRanks(ranks, most - ranksLacking(ranks, room.height));
  return across(splitRanks(joined, most, room.height), lines, room);
}

function stacked(ranks, lines, room) {
  const boxes = ranks.flatMap((rank) => rank.boxes);
  const width = Math.min(CARD.widest, room.width - MARGIN_FOR_LINES);
  resize(boxes, () => width);
  let y = 0;
  const bands = ranks.map((rank) => {
    const start = y;
    y += BAND_LABEL;
    for (const box of rank.boxes) {
      Object.assign(box, { rank: 0, x: 0, y });
      y += box.height + GAP.least;
    }
    return { layer: rank.layer, start, end: (y += 4) };
  });
  const paths = drawRoutes(findRoutes(boxes, lines).routes, () => room.width - width);
  return { paths, bands, stacked: true, bounds: { left: 0, top: 0, width: room.width, height: y } };
}

function across(ranks, lines, room) {
  ranks.forEach((rank, index) => rank.boxes.forEach((box) => (box.rank = index)));
  const boxes = ranks.flatMap((rank) => rank.boxes);
  const { routes, lanes } = findRoutes(boxes, lines);
  const hops = routes.flatMap((stops) => stops.slice(1).map((stop, index) => [stops[index], stop]));
  const between = hops.filter(([from, to]) => from.box.rank !== to.box.rank);
  const stacks = order([...boxes, ...lanes], between);
  const gutters = spread(stacks, hops, room.width);
  settle(stacks, between, room.height);

  const bands = [];
  ranks.forEach(({ band, layer, boxes: [box] }, index) => {
    if (band !== ranks[index - 1]?.band)
      bands.push({ layer, start: box.x - (gutters[index - 1] / 2 || OUTER) });
    bands.at(-1).end = box.x + box.width + gutters[index] / 2;
  });
  const top = Math.min(...stacks.map((stack) => stack[0].y));
  const bottom = Math.max(...stacks.map((stack) => stack.at(-1).y + stack.at(-1).height));
  const bounds = {
    left: bands[0].start,
    top,
    width: bands.at(-1).end - bands[0].start,
    height: bottom - top,
  };
  return { paths: drawRoutes(routes, (rank) => Math.min(60, gutters[rank] / 2 + 4)), bands, bounds };
}

/** All are resized before any is measured, so that the browser lays the page out once. */
function resize(boxes, widthOf) {
  boxes.map((box) => box.resize(widthOf(box))).forEach((measure) => measure());
}

/** The boxes of each rank from top to bottom, in the order in which dagre finds the fewest crossings. */
function order(boxes, hops) {
  const graph = new dagre.graphlib.Graph();
  const ranker = (ranked) => {
    // dagre keeps a rank between ours for edge labels, and adds a root of its own.
    for (const id of ranked.nodes()) ranked.node(id).rank = 2 * (graph.node(id)?.box.rank ?? -1);
  };
  graph.setGraph({ rankdir: "LR", ranker });
  for (const box of boxes) graph.setNode(box.id, { box, width: 1, height: 1 });
  for (const hop of hops) {
    const [left, right] = hop.map((stop) => stop.box).sort((a, b) => a.rank - b.rank);
    graph.setEdge(left.id, right.id, {});
  }
  dagre.layout(graph);
  const stacks = [];
  const y = (box) => -graph.node(box.id).y; // dagre puts ties in reverse order
  for (const box of boxes.sort((a, b) => y(a) - y(b))) (stacks[box.rank] ??= []).push(box);
  return stacks;
}

/** Shares out the width: the widest ranks give way first, and their text wraps. Returns the gutter after each. */
function spread(stacks, hops, room) {
  const last = stacks.length - 1;
  const least = stacks.map((_, rank) => {
    const passing = hops.filter((hop) => Math.min(hop[0].box.rank, hop[1].box.rank) === rank).length;
    return rank === last && !passing ? 2 * OUTER : Math.min(GUTTER.busy, GUTTER.least + passing);
  });
  const left = (widths) => room - OUTER - sum(widths) - sum(least) + least[last] / 2;
  const wanted = stacks.map((stack) => Math.max(...stack.map((box) => box.width)));
  const within = (limit) => wanted.map((width) => Math.min(width, limit));
  let limit = CARD.widest;
  while (limit > CARD.narrowest && left(within(limit)) < 0) limit--;
  // What is left goes to the cards, whose comments are cut short, and to the gutters alike.
  const share = Math.max(0, Math.floor(left(within(limit)) / (2 * stacks.length)));
  const widths = within(limit).map((width) => Math.max(width, Math.min(CARD.roomy, width + share)));
  const extra = Math.max(0, Math.floor(left(widths) / stacks.length));
  const gutters = least.map((gutter) => Math.min(GUTTER.widest, gutter + extra));
  let x = 0;
  stacks.forEach((stack, rank) => {
    for (const box of stack) Object.assign(box, { x, y: 0, width: widths[rank] });
    x += widths[rank] + gutters[rank];
  });
  resize(
    stacks.flat().filter((box) => !box.lane),
    (box) => box.width,
  );
  return gutters;
}

/** Draws each box level with the rows that it is joined to. dagre would align centres, and leave wide gaps. */
function settle(stacks, hops, room) {
  const pulls = new Map(stacks.flat().map((box) => [box, []]));
  const offset = ({ box, row }) => box.port(row).middle;
  for (const [from, to] of hops) {
    pulls.get(from.box).push(() => to.box.y + offset(to) - offset(from));
    pulls.get(to.box).push(() => from.box.y + offset(from) - offset(to));
  }
  const wish = (box) => (pulls.get(box).length ? mean(pulls.get(box).map((pull) => pull())) : box.y);
  const gaps = stacks.map((stack) => gapsOf(stack, room));
  const height = Math.max(room, ...stacks.map((stack, rank) => extent(stack, gaps[rank])));
  stacks.forEach((stack, rank) => pack(stack, gaps[rank], height, () => height / 2));
  for (let round = 0; round < 12; round++) {
    for (const stack of round % 2 ? [...stacks].reverse() : stacks) {
      untangleLanes(stack, wish);
      pack(stack, gaps[stack[0].rank], height, wish);
    }
  }
}

const extent = (stack, gaps) => sum(stack.map((box) => box.height)) + sum(gaps);

/** The gap below each box but the last. They widen to use the room's height. */
function gapsOf(stack, room) {
  const shares = stack
    .slice(1)
    .map((box, index) => [1, 0.5, 0.15][Number(!!box.lane) + Number(!!stack[index].lane)]);
  const least = stack.slice(1).map((box, index) => (box.lane && stack[index].lane ? GAP.lane : GAP.least));
  const spare = clamp(0, (room - extent(stack, least)) / (sum(shares) || 1), GAP.widest - GAP.least);
  return least.map((gap, index) => gap + Math.floor(spare * shares[index]));
}

/** dagre does not know which row a line leaves from, so lanes that lie together are put in order here. */
function untangleLanes(stack, wish) {
  for (let start = 0, end = 0; start < stack.length; start = end = end + 1) {
    while (stack[end]?.lane) end++;
    stack.splice(start, end - start, ...stack.slice(start, end).sort((a, b) => wish(a) - wish(b)));
  }
}

/** Puts a stack's boxes as near their wishes as order and `height` allow. Those that would overlap move as one. */
function pack(stack, gaps, height, wish) {
  const blocks = [];
  let depth = 0;
  stack.forEach((box, index) => {
    const block = { members: [{ box, depth }], tops: [wish(box) - depth] };
    while (blocks.length && mean(blocks.at(-1).tops) > mean(block.tops)) {
      const above = blocks.pop();
      block.members.push(...above.members);
      block.tops.push(...above.tops);
    }
    blocks.push(block);
    depth += box.height + (gaps[index] ?? 0);
  });
  for (const { members, tops } of blocks) {
    const top = clamp(0, mean(tops), height - depth);
    for (const member of members) member.box.y = Math.round(top + member.depth);
  }
}
