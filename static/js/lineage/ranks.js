// Which rank, counted from the left, each box stands in. A layer's band takes one rank or several.

const EARLIEST = -1e6;
const LATEST = 1e6; // beyond every layer, and short of the other systems
const MOST_BANDS = 8;

/** A number for each box's band. One without a layer stands just after its sources, or before its readers. */
function bandPositions(graph) {
  const position = (id) => graph.node(id).layer?.position;
  const known = (ids) => ids.map(position).filter((each) => each !== undefined);
  const positions = new Map();
  for (const id of graph.nodes()) {
    const [sources, readers] = [known(graph.predecessors(id)), known(graph.successors(id))];
    const beside = sources.length ? Math.max(...sources) + 0.5 : Math.min(...readers) - 0.5;
    positions.set(id, position(id) ?? Math.min(LATEST, Math.max(EARLIEST, beside)));
  }
  return positions;
}

/** The bands without a layer are joined in the fullest of them, if there are too many or no layer parts them. */
function fewBands(positions, boxes) {
  const layered = boxes.some((box) => Number.isFinite(box.layer?.position));
  if (layered && new Set(positions.values()).size <= MOST_BANDS) return positions;
  const loose = boxes.filter((box) => !box.layer);
  const company = (box) => loose.filter((other) => positions.get(other.id) === positions.get(box.id)).length;
  const [fullest] = [...loose].sort((a, b) => company(b) - company(a));
  return new Map([...positions, ...loose.map((box) => [box.id, positions.get(fullest.id)])]);
}

/** Gives each box its `depth`: the longest chain that leads to it within its band. A cycle is cut where met. */
function measureDepths(graph, members) {
  const found = new Map();
  function depth(id) {
    if (!found.has(id)) {
      found.set(id, -1);
      const sources = graph.predecessors(id).filter((source) => members.includes(source));
      found.set(id, 1 + Math.max(-1, ...sources.map(depth)));
    }
    return found.get(id);
  }
  for (const id of members) graph.node(id).depth = depth(id);
}

/** The ranks in order, each with its `band`, `layer` and `boxes`. But for cycles, lines lead to later ones. */
export function rankBoxes(boxes, lines) {
  const graph = new dagre.graphlib.Graph();
  for (const box of boxes) graph.setNode(box.id, box);
  for (const line of lines) graph.setEdge(line.from, line.to);
  const positions = fewBands(bandPositions(graph), boxes);
  return [...new Set(positions.values())]
    .sort((a, b) => a - b)
    .flatMap((band) => {
      const members = boxes.filter((box) => positions.get(box.id) === band);
      measureDepths(
        graph,
        members.map((box) => box.id),
      );
      const ranks = [];
      for (const box of members) (ranks[box.depth] ??= { band, layer: box.layer, boxes: [] }).boxes.push(box);
      return ranks;
    });
}

const heightOf = (boxes) => boxes.reduce((sum, box) => sum + box.height + 8, 0);

/** Joins the shortest neighbours within a band, until no more than `most` ranks are left or none can be joined. */
export function joinRanks(ranks, most) {
  const joined = ranks.slice(1).map((rank, index) => ({
    index,
    rank: rank.band === ranks[index].band && { ...rank, boxes: [...ranks[index].boxes, ...rank.boxes] },
  }));
  const [best] = joined
    .filter(({ rank }) => rank)
    .sort((a, b) => heightOf(a.rank.boxes) - heightOf(b.rank.boxes));
  if (ranks.length <= most || !best) return ranks;
  return joinRanks([...ranks.slice(0, best.index), best.rank, ...ranks.slice(best.index + 2)], most);
}

/** How many more ranks it would take for none to be taller than `height`. */
export const ranksLacking = (ranks, height) =>
  ranks.reduce((sum, { boxes }) => sum + Math.min(boxes.length, Math.ceil(heightOf(boxes) / height)) - 1, 0);

/** Deals the ranks that are taller than `height` into several, as long as there are no more than `most`. */
export function splitRanks(ranks, most, height) {
  const parts = ranks.map(() => 1);
  for (let spare = most - ranks.length; spare > 0; spare--) {
    const heights = ranks.map(({ boxes }, index) =>
      parts[index] < boxes.length ? heightOf(boxes) / parts[index] : 0,
    );
    if (Math.max(...heights) <= height) break;
    parts[heights.indexOf(Math.max(...heights))]++;
  }
  return ranks.flatMap((rank, index) => {
    const cut = (part) => Math.ceil((part * rank.boxes.length) / parts[index]);
    return Array.from({ length: parts[index] }, (_, part) => ({
      ...rank,
      boxes: rank.boxes.slice(cut(part), cut(part + 1)),
    }));
  });
}
