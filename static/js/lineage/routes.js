// The way that each line takes. It has its own place on each card, and its own lane past the ranks that it skips.

const MOST_LANES = 30; // in one rank; beyond that, lines from one source share a lane
const PORT_GAP = 10;
const TRACK_GAP = 9;
const CLEAR = 16; // between two lines on one track, or they would look like one
const ARROW = 9; // a line is level for this long before it ends

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) groups.set(keyOf(item), [...(groups.get(keyOf(item)) ?? []), item]);
  return [...groups.values()];
}

/** Each line's stops: its two cards, and a lane in each rank between them. A lane is a box with no height. */
export function findRoutes(boxes, lines) {
  const byId = new Map(boxes.map((box) => [box.id, box]));
  const skipped = ({ from, to }) => {
    const [first, last] = [byId.get(from).rank, byId.get(to).rank];
    return Array.from(
      { length: Math.abs(last - first) - 1 },
      (_, n) => first + (n + 1) * Math.sign(last - first),
    );
  };
  const crowded = groupBy(lines.flatMap(skipped), (rank) => rank).some((some) => some.length > MOST_LANES);
  const lanes = new Map();
  const routes = lines.map((line, index) => {
    const source = JSON.stringify([line.from, line.fromRow, line.style]);
    const passes = skipped(line).map((rank) => {
      const id = `${crowded ? source : index} ${rank}`;
      if (!lanes.has(id))
        lanes.set(id, { id, rank, lane: true, width: 0, height: 0, port: () => ({ middle: 0 }) });
      return { box: lanes.get(id) };
    });
    return [
      { box: byId.get(line.from), row: line.fromRow, source },
      ...passes,
      { box: byId.get(line.to), row: line.toRow },
    ];
  });
  return { routes, lanes: [...lanes.values()] };
}

const isBracket = (stops) => stops[0].box.rank === stops.at(-1).box.rank;
const middle = ({ box, row }) => box.y + box.port(row).middle;

/** Each route's SVG path and the tip of its arrow. Lines within a rank run beside it, at most `margin(rank)` away. */
export function drawRoutes(routes, margin) {
  placePorts(routes);
  for (const brackets of groupBy(routes.filter(isBracket), (stops) => stops[0].box.rank))
    placeTracks(brackets, margin(brackets[0][0].box.rank));
  return routes.map((stops) => (isBracket(stops) ? bracket : curve)(stops));
}

/** Gives each stop its `y`. The lines that meet one side of a row are spread along it, so that they do not cross. */
function placePorts(routes) {
  for (const stop of routes.flat()) stop.y = middle(stop);
  const ends = routes.flatMap((stops) =>
    [stops.slice(0, 2), stops.slice(-2).reverse()].map(([stop, next]) => {
      const rise = next.y - stop.y;
      // Brackets turn at once, so they take the outermost places: the shorter, the further out.
      const order = isBracket(stops) ? Math.sign(rise) * 1e6 - rise : rise;
      return {
        stop,
        next,
        order,
        side: JSON.stringify([stop.box.id, stop.row, next.box.rank < stop.box.rank]),
      };
    }),
  );
  for (const side of groupBy(ends, (end) => end.side)) {
    side.sort((a, b) => a.order - b.order);
    const ports = groupBy(side, (end) => (end.next.box.lane && end.stop.source ? end.next.box : end));
    const { box, row } = side[0].stop;
    const gap = Math.min(PORT_GAP, box.port(row).span / ports.length);
    ports.forEach((port, index) =>
      port.forEach(({ stop }) => (stop.y += (index - (ports.length - 1) / 2) * gap)),
    );
  }
}

/** Gives each bracket's first stop its `track`: how far from the cards it runs. The shorter run nearer. */
function placeTracks(brackets, margin) {
  const fit = (keyOf) => {
    const spans = groupBy(brackets, keyOf).map((some) => {
      const levels = some.flat().map((stop) => stop.y);
      return { some, top: Math.min(...levels), bottom: Math.max(...levels) };
    });
    const tracks = [];
    for (const span of spans.sort((a, b) => a.bottom - a.top - (b.bottom - b.top))) {
      const free = (track) =>
        track.every((other) => other.bottom + CLEAR < span.top || span.bottom + CLEAR < other.top);
      (tracks.find(free) ?? (tracks[tracks.length] = [])).push(span);
    }
    return tracks;
  };
  const [nearest, room] = [ARROW + 5, margin - ARROW - 9];
  const apart = fit((stops) => stops);
  const tracks = apart.length * 4 <= room ? apart : fit((stops) => stops[0].source);
  const gap = Math.min(TRACK_GAP, room / Math.max(1, tracks.length - 1));
  tracks.forEach((track, index) => {
    for (const [first] of track.flatMap((span) => span.some)) first.track = nearest + index * gap;
  });
}

function bracket([from, to]) {
  const x = from.box.x + from.box.width;
  const [out, down] = [x + from.track, Math.sign(to.y - from.y)];
  const bend = Math.min(6, Math.abs(to.y - from.y) / 2);
  const turns = `Q${out},${from.y} ${out},${from.y + down * bend}V${to.y - down * bend}Q${out},${to.y} ${out - bend},${to.y}`;
  return { d: `M${x},${from.y}H${out - bend}${turns}H${x}`, tip: { x, y: to.y, way: -1 } };
}

function curve(stops) {
  const [first, last] = [stops[0], stops.at(-1)];
  const way = Math.sign(last.box.rank - first.box.rank);
  const side = ({ box }, which) => box.x + (which > 0 ? box.width : 0);
  const parts = stops.slice(1).map((stop, index) => {
    const [from, to] = [side(stops[index], way), side(stop, -way)];
    const end = stop === last ? to - way * ARROW : to;
    const half = (from + end) / 2;
    return `H${from}C${half},${stops[index].y} ${half},${stop.y} ${end},${stop.y}H${to}`;
  });
  return {
    d: `M${side(first, way)},${first.y}${parts.join("")}`,
    tip: { x: side(last, -way), y: last.y, way },
  };
}
