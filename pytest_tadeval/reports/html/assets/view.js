// Cut a figure to the rows that are in view, because plotly slows down with every point.

const TICK_PIXELS = 150;

function rowsOf(trace) {
  return trace.x ?? trace.y.map((_, point) => trace.x0 + point * trace.dx);
}

// Cut a trace to the range and one point beyond each end. Keep each pixel's lowest and highest.
function inView(trace, [low, high], pixels) {
  const [x, { y }] = [rowsOf(trace), trace];
  const pixelOf = (point) => Math.floor(((x[point] - low) / (high - low)) * pixels);
  const first = Math.max(x.findLastIndex((row) => row < low), 0);
  const kept = [];
  for (let start = first, stop = first; stop < x.length && !(x[start - 1] > high); start = stop) {
    let [lowest, highest] = [start, start];
    for (; stop < x.length && pixelOf(stop) === pixelOf(start); stop++) {
      if (y[stop] === null) continue;
      if (y[lowest] === null || y[stop] < y[lowest]) lowest = stop;
      if (y[highest] === null || y[stop] > y[highest]) highest = stop;
    }
    const gap = y[stop - 1] === null ? [stop - 1] : [];
    kept.push(...new Set([Math.min(lowest, highest), Math.max(lowest, highest), ...gap]));
  }
  const ofKept = (value) => (Array.isArray(value) ? kept.map((point) => value[point]) : value);
  const cut = (part) =>
    Object.fromEntries(Object.entries(part).map(([key, value]) => [key, ofKept(value)]));
  return { ...cut({ ...trace, x }), marker: cut(trace.marker ?? {}) };
}

// The lowest and the highest of a line's points in the range.
function extent({ x, y }, [low, high]) {
  const values = y.filter((value, point) => value !== null && x[point] >= low && x[point] <= high);
  return values.length ? [Math.min(...values), Math.max(...values)] : [0, 1];
}

// Choose evenly spread dates for the axis. None is so near an edge that it would be cut off.
function ticks(stamps, [low, high], pixels) {
  const amount = Math.max(2, Math.floor(pixels / TICK_PIXELS));
  const step = (high - low) / amount;
  const even = Array.from({ length: amount }, (_, tick) => low + (tick + 0.5) * step);
  const chosen = even.flatMap((wanted) => {
    const near = stamps.filter(([row]) => Math.abs(row - wanted) <= step / 6);
    return near.length ? [least(near, ([row]) => Math.abs(row - wanted))] : [];
  });
  if (!chosen.length) return { nticks: amount + 1 };
  const ticktext = chosen.map(([, text]) => text.replace(" ", "<br>"));
  return { tickvals: chosen.map(([row]) => row), ticktext, tickangle: 0 };
}

function least(items, measure) {
  return items.reduce((one, other) => (measure(other) < measure(one) ? other : one));
}
