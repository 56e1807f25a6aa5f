// The figure of a series comes whole from Python. This fits it to the view, and marks an event.

const CLICK_REACH_PIXELS = 6;
// A lane makes room for its alert line, unless that would flatten the scores this many times.
const MOST_FLATTENING = 8;

class SeriesPlot {
  constructor() {
    this.node = $("#plot");
    keepFitted(this.node, () => this.paint());
    this.node.onkeydown = (key) => this.steer(key);
    // The first click of a pair may already have zoomed, and plotly then sees two single clicks.
    const press = ({ detail: clicks }) => {
      this.isDoubleClick = clicks > 1;
      if (this.isDoubleClick) address.go({ event: "" });
    };
    this.node.addEventListener("mousedown", press, { capture: true });
    $("#whole").onclick = () => address.go({ event: "" });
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

  focus(event) {
    this.event = event;
    return this.zoom(event?.window ?? this.whole);
  }

  zoom(range) {
    this.range = range;
    return this.paint();
  }

  async paint() {
    if (!this.figure) return;
    const { range, figure: { layout: whole }, node: { clientWidth: pixels } } = this;
    const traces = this.whatIf ? underThreshold(this.figure.data, this.whatIf) : this.figure.data;
    const data = traces.map((trace) => inView(trace, range, pixels));
    const layout = { ...whole, shapes: [...whole.shapes], annotations: [...whole.annotations] };
    layout.xaxis = { ...whole.xaxis, range: [...range], ...ticks(this.stamps, range, pixels) };
    // On a touch screen, a drag must scroll the page.
    layout.dragmode = matchMedia("(pointer: coarse)").matches ? false : "zoom";
    if (this.whatIf) markWhatIf(layout, this.scoreAxis, this.whatIf);
    for (const axis of new Set(data.map((trace) => trace.yaxis))) {
      fitLane(layout, data.find((trace) => trace.yaxis === axis));
    }
    if (this.event?.peak) markPeak(layout, this.event.peak, this.scoreAxis, pixels);
    if (this.event && this.event.former !== null) markFormerAlert(layout, this.event.former);
    const first = !this.node.data;
    const drawing = draw(this.node, { data, layout }, { doubleClick: false });
    if (first) {
      this.node.on("plotly_click", ({ event }) => this.click(event));
      this.node.on("plotly_relayout", () => this.zoom([...this.node.layout.xaxis.range]));
    }
    await drawing;
  }

  // Plotly reports the nearest point, which in a thinned series may be far from the pointer.
  click(pointer) {
    if (this.isDoubleClick) return;
    const area = $(".nsewdrag", this.node).getBoundingClientRect();
    const rowsPerPixel = (this.range[1] - this.range[0]) / area.width;
    const row = this.range[0] + (pointer.clientX - area.left) * rowsPerPixel;
    const gap = ({ bounds: [start, stop] }) => Math.max(start - row, row - stop);
    const nearest = this.events.length && least(this.events, gap);
    if (nearest && gap(nearest) <= CLICK_REACH_PIXELS * rowsPerPixel) {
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

// Scale a lane to the points of its line that are in view.
function fitLane(layout, line) {
  const name = line.yaxis.replace("y", "yaxis");
  layout[name] = { ...layout[name], fixedrange: true };
  if (layout[name].visible === false) return;
  let [low, high] = extent(line, layout.xaxis.range);
  const level = layout.shapes.find(({ name, yref }) => name === "alert line" && yref === line.yaxis);
  if (level) {
    const wider = [Math.min(low, level.y0), Math.max(high, level.y0)];
    if (low === high || wider[1] - wider[0] <= MOST_FLATTENING * (high - low)) [low, high] = wider;
    else markFarLine(layout, line.yaxis, level.y0 > high);
  }
  const pad = 0.1 * (high - low) || 0.1 * Math.abs(high) || 1;
  layout[name].range = [low - pad, high + pad];
}
