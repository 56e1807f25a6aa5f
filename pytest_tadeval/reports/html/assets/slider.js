// What one fixed threshold would give. Each stop is exact, and computed on the whole series.

const QUALITIES = ["precision", "recall", "f1"];

class Slider {
  constructor(plot) {
    this.plot = plot;
    this.input = $("#stop");
    this.input.oninput = () => this.move(true);
    $("#best").onclick = () => {
      this.input.value = this.stops.best;
      this.move(true);
    };
    $("#hide-what-if").onclick = () => this.move(false);
  }

  load(stops) {
    this.stops = stops;
    if (!stops) return;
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
    texts.push(["points", stops.points[stop].toLocaleString("en")]);
    texts.push(["threshold", stops.threshold[stop]]);
    for (const [name, text] of texts) $(`#slider-${name}`).textContent = text;
    this.input.ariaValueText = texts.map((pair) => pair.join(" ")).join(", ");
    $("#slider .cursor").setAttribute("d", `M${this.share(stop)},0V1`);
    $("#hide-what-if").hidden = this.plot.whatIf === null;
  }

  // The numbers follow at once, and the plot at most once a frame.
  move(drawn) {
    this.plot.whatIf = drawn ? this.stops.height[this.input.valueAsNumber] : null;
    this.write();
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => this.plot.paint());
  }
}
