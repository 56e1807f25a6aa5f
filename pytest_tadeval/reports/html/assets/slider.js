// What another threshold would give. Python has computed each stop exactly, on the whole series.

const QUALITIES = ["precision", "recall", "f1"];
const TICKS = [0, 0.5, 1];

class Slider {
  constructor(plot) {
    this.plot = plot;
    this.input = $("#stop");
    this.input.oninput = () => this.moveTo(this.stops[this.input.valueAsNumber]);
    $("#best").onclick = () => this.moveTo(this.best);
    $("#own-rule").onclick = () => this.moveTo(this.own);
  }

  load(numbers) {
    if (!numbers) return;
    const { stops: columns, own, best, reach } = numbers;
    const stopAt = (place) => Object.entries(columns).map(([name, values]) => [name, values[place]]);
    const fixed = columns.points.map((_, place) => ({ place, ...Object.fromEntries(stopAt(place)) }));
    // The check's own rule may be no fixed threshold, so it goes where as many points alert.
    const isSame = (stop) => ["points", "found", "false"].every((name) => stop[name] === own[name]);
    const stops = [...fixed.filter((stop) => !isSame(stop)), own];
    stops.sort((one, other) => other.points - one.points);
    own.threshold = fixed.find(isSame)?.threshold;
    Object.assign(this, { stops, own, reach, best: isSame(fixed[best]) ? own : fixed[best] });
    this.input.max = stops.length - 1;
    this.drawChart(fixed);
    this.write(own);
  }

  drawChart(fixed) {
    const { stops } = this;
    for (const quality of QUALITIES) {
      const known = stops.flatMap((stop, at) =>
        stop[quality] === null ? [] : `${this.share(at)},${1 - stop[quality]}`,
      );
      $(`#slider polyline.${quality}`).setAttribute("points", known.join(" "));
    }
    $("#slider .own").setAttribute("d", `M${this.share(stops.indexOf(this.own))},0V1`);
    const ticks = TICKS.map((share) => Math.round(share * this.input.max));
    const texts = ticks.map((at) => stops[at].threshold ?? fixed[Math.min(at, fixed.length - 1)].threshold);
    $("#slider .x").replaceChildren(...texts.map((text) => element("span", "", text)));
  }

  share(at) {
    return at / Math.max(this.input.max, 1);
  }

  write(stop) {
    const at = (this.input.value = this.stops.indexOf(stop));
    const whole = (number) => number.toLocaleString("en");
    const texts = {
      rule: stop === this.own ? `The check's own alerts: ${stop.rule}` : `Scores ≥ ${stop.threshold}`,
      found: `${whole(stop.found)} of ${whole(this.reach.length)}`,
      false: whole(stop.false),
      points: whole(stop.points),
      ...Object.fromEntries(QUALITIES.map((name) => [name, stop[name]?.toFixed(3) ?? "none"])),
    };
    for (const [name, text] of Object.entries(texts)) $(`#slider-${name}`).textContent = text;
    this.input.ariaValueText = `${texts.rule}: ${texts.found} found, ${texts.false} false alerts`;
    $("#slider .cursor").setAttribute("d", `M${this.share(at)},0V1`);
    $("#own-rule").disabled = stop === this.own;
  }

  // The numbers follow at once, and the plot at most once a frame.
  moveTo(stop) {
    this.write(stop);
    const found = this.reach.map((stops) => stop.place < stops);
    this.plot.whatIf = stop === this.own ? null : { ...stop, found };
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => this.plot.paint());
  }
}
