// The figure of a series comes whole from Python. This fits it to the view, and marks an event.

const CLICK_REACH_PIXELS = 6;
const TICK_PIXELS = 150;
// A lane makes room for its alert line, unless that would flatten the scores this many times.
const MOST_FLATTENING = 8;

class SeriesPlot {
  constructor() {
    this.node = $("#plot");
    this.node.onkeydown = (key) => this.steer(key);
    $("#whole").onclick = () => {
      this.zoom(this.whole);
      address.go({ event: "" });
    };
  }

  load(figure, events = []) {
    Object.assign(this, { figure, events, event: undefined, whatIf: null });
    if (!figure) return;
    this.range = this.whole = figure.layout.xaxis.range;
    const stamps = Object.entries(figure.layout.xaxis.labelalias);
    this.stamps = stamps.map(([row, text]) => [Number(row.slice("row ".length)), text]);
    this.scoreAxis = figure.data.findLast((trace) => trace.name === "score")?.yaxis;
    const drawn = figure.layout.shapes.map((shape) => shape.name);
    for (const key of $$("#series [data-shape]")) {
      key.hidden = !key.dataset.shape.split(" ").some((name) => drawn.includes(name));
    }
  }

  // A reader's own zoom stays until another event is chosen.
  focus(event) {
    if (event !== this.event) this.range = event?.window ?? this.whole;
    this.event = event;
    return this.paint();
  }

  zoom(range) {
    this.range = range;
    this.paint();
  }

  async paint() {
    if (!this.figure) return;
    const { data, layout: whole } = this.figure;
    const layout = { ...whole, shapes: [...whole.shapes], annotations: [...whole.annotations] };
    layout.xaxis = { ...whole.xaxis, range: [...this.range], ...this.ticks() };
    // On a touch screen, a drag must scroll the page.
    layout.dragmode = matchMedia("(pointer: coarse)").matches ? false : "zoom";
    if (this.whatIf !== null) markWhatIf(layout, this.scoreAxis, this.whatIf);
    for (const axis of new Set(data.map((trace) => trace.yaxis))) this.fitLane(layout, axis);
    if (this.event?.peak) markPeak(layout, this.event.peak, this.scoreAxis);
    if (this.event && this.event.former !== null) markFormerAlert(layout, this.event.former);
    const first = !this.node.data;
    const drawing = draw(this.node, { data, layout });
    if (first) {
      this.node.on("plotly_click", ({ event }) => this.click(event));
      this.node.on("plotly_relayout", () => this.zoom([...this.node.layout.xaxis.range]));
    }
    await drawing;
  }

  // Dates on two lines, as many as fit, and none so near an edge that it would be cut.
  ticks() {
    const amount = Math.max(2, Math.floor(this.node.clientWidth / TICK_PIXELS));
    const [low, high] = this.range;
    const pad = (high - low) / amount / 3;
    const inside = this.stamps.filter(([row]) => row >= low + pad && row <= high - pad);
    if (!inside.length) return { nticks: amount + 1 };
    const chosen = new Map();
    for (let tick = 0; tick < amount; tick++) {
      const wanted = low + ((tick + 0.5) * (high - low)) / amount;
      const [row, text] = least(inside, ([row]) => Math.abs(row - wanted));
      if (Math.abs(row - wanted) <= pad / 2 || inside.length <= amount) chosen.set(row, text.replace(" ", "<br>"));
    }
    return chosen.size ? { tickvals: [...chosen.keys()], ticktext: [...chosen.values()], tickangle: 0 } : {};
  }

  fitLane(layout, axis) {
    const name = axis.replace("y", "yaxis");
    layout[name] = { ...layout[name], fixedrange: true };
    if (layout[name].visible === false) return;
    let [low, high] = extent(this.figure.data.find((trace) => trace.yaxis === axis), this.range);
    if (low > high) [low, high] = [0, 1];
    const line = layout.shapes.find((shape) => shape.name === "alert line" && shape.yref === axis);
    if (line) {
      const wider = [Math.min(low, line.y0), Math.max(high, line.y0)];
      if (low === high || wider[1] - wider[0] <= MOST_FLATTENING * (high - low)) [low, high] = wider;
      else markFarLine(layout, axis, line.y0 > high);
    }
    const pad = 0.1 * (high - low) || 0.1 * Math.abs(high) || 1;
    layout[name].range = [low - pad, high + pad];
  }

  // Plotly reports the nearest point, which in a thinned series may be far from the pointer.
  click(pointer) {
    const area = $(".nsewdrag", this.node).getBoundingClientRect();
    const rowsPerPixel = (this.range[1] - this.range[0]) / area.width;
    const row = this.range[0] + (pointer.clientX - area.left) * rowsPerPixel;
    const gap = ({ bounds: [start, stop] }) => Math.max(start - row, row - stop);
    const nearest = this.events.length && least(this.events, gap);
    if (nearest && gap(nearest) <= CLICK_REACH_PIXELS * rowsPerPixel) {
      this.zoom(nearest.window);
      address.go({ event: String(nearest.event) });
    }
  }

  steer(key) {
    const moves = {
      ArrowLeft: [-0.25, 1],
      ArrowRight: [0.25, 1],
      "+": [0, 0.5],
      "=": [0, 0.5],
      "-": [0, 2],
      0: [0, Infinity],
    };
    if (!(key.key in moves) || key.ctrlKey || key.metaKey || key.altKey) return;
    key.preventDefault();
    const [shift, factor] = moves[key.key];
    const [low, high] = this.range;
    const [first, last] = this.whole;
    const width = Math.min(Math.max((high - low) * factor, 10), last - first);
    const wanted = (low + high) / 2 + (shift - 0.5) * width;
    const start = Math.min(Math.max(wanted, first), last - width);
    this.zoom([start, start + width]);
  }
}

function least(items, measure) {
  return items.reduce((one, other) => (measure(other) < measure(one) ? other : one));
}

// The lowest and the highest of a line's points in a range of rows.
function extent({ x, x0, dx, y }, [first, last]) {
  let [low, high] = [Infinity, -Infinity];
  y.forEach((value, point) => {
    const row = x ? x[point] : x0 + point * dx;
    if (value === null || row < first || row > last) return;
    [low, high] = [Math.min(low, value), Math.max(high, value)];
  });
  return [low, high];
}
