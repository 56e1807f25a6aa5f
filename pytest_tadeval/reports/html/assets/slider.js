// Each stop is a point of the exact affiliation curve, computed on the whole series.

const QUALITIES = ["precision", "recall", "f1"];

class Slider {
  constructor(plot) {
    this.plot = plot;
    this.input = $("#stop");
    this.input.oninput = () => this.move();
    $("#best").onclick = () => {
      this.input.value = this.stops.best;
      this.move();
    };
  }

  show(stops) {
    this.stops = stops;
    this.input.max = stops.threshold.length - 1;
    this.input.value = stops.best;
    for (const quality of QUALITIES) {
      const points = stops[quality].map((value, stop) => `${this.share(stop)},${1 - value}`);
      $(`#slider polyline.${quality}`).setAttribute("points", points.join(" "));
    }
    this.write();
  }

  share(stop) {
    return stop / Math.max(this.input.max, 1);
  }

  write() {
    const { stops } = this;
    const stop = this.input.valueAsNumber;
    const texts = QUALITIES.map((quality) => [quality, stops[quality][stop].toFixed(3)]);
    texts.push(["alerts", stops.alerts[stop].toLocaleString("en")]);
    texts.push(["threshold", stops.threshold[stop]]);
    for (const [name, text] of texts) $(`#slider-${name}`).textContent = text;
    this.input.setAttribute("aria-valuetext", texts.map((pair) => pair.join(" ")).join(", "));
    $("#slider .cursor").setAttribute("d", `M${this.share(stop)},0V1`);
  }

  // The numbers follow at once, and the plot at most once a frame.
  move() {
    this.write();
    const { stops } = this;
    const stop = this.input.valueAsNumber;
    this.cancel();
    this.frame = requestAnimationFrame(() =>
      this.plot.setThreshold(stops.height[stop], (point) => stops.from_stop[point] <= stop),
    );
  }

  cancel() {
    cancelAnimationFrame(this.frame);
  }
}
