// The figure arrives whole from Python. This only zooms it and moves its threshold.

const CLICK_REACH_PIXELS = 6;

class Plot {
  constructor(onEvent) {
    this.node = $("#plot");
    this.onEvent = onEvent;
    $("#whole").onclick = () => this.zoom(this.whole);
    this.node.onkeydown = (event) => this.steer(event);
  }

  async draw({ data, layout }, bounds) {
    this.whole = [...layout.xaxis.range];
    this.node.style.height = `${layout.height}px`;
    const config = { displayModeBar: false, responsive: true, showTips: false };
    await Plotly.newPlot(this.node, data, layout, config);
    this.node.on("plotly_click", ({ event }) => this.click(event, bounds));
  }

  zoom(range) {
    return Plotly.relayout(this.node, { "xaxis.range": [...range] });
  }

  setThreshold(height, alerting) {
    const place = (name) => this.node.data.findIndex((trace) => trace.name === name);
    const { x, x0, dx, y } = this.node.data[place("score")];
    const drawn = x ?? y.map((_, point) => x0 + point * dx);
    const rows = drawn.filter((_, point) => alerting(point));
    const update = { x: [this.whole, rows], y: [[height, height], rows.map(() => 0)] };
    return Plotly.restyle(this.node, update, [place("threshold"), place("≥ threshold")]);
  }

  // Plotly reports the nearest point, which in a thinned series may be far from the pointer.
  click(event, bounds) {
    const area = this.node.querySelector(".nsewdrag").getBoundingClientRect();
    const [low, high] = this.node.layout.xaxis.range;
    const rowsPerPixel = (high - low) / area.width;
    const row = low + (event.clientX - area.left) * rowsPerPixel;
    const gaps = bounds.map(([start, stop]) => Math.max(start - row, row - stop));
    const least = gaps.reduce((one, other) => Math.min(one, other), Infinity);
    if (least <= CLICK_REACH_PIXELS * rowsPerPixel) this.onEvent(gaps.indexOf(least));
  }

  steer(event) {
    const moves = {
      ArrowLeft: [-0.25, 1],
      ArrowRight: [0.25, 1],
      "+": [0, 0.5],
      "=": [0, 0.5],
      "-": [0, 2],
      0: [0, Infinity],
    };
    if (!(event.key in moves) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    const [shift, factor] = moves[event.key];
    const [low, high] = this.node.layout.xaxis.range;
    const [first, last] = this.whole;
    const width = Math.min(Math.max((high - low) * factor, 10), last - first);
    const wanted = (low + high) / 2 + (shift - 0.5) * width;
    const start = Math.min(Math.max(wanted, first), last - width);
    this.zoom([start, start + width]);
  }
}
