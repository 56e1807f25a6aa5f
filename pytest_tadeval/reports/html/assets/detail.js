// The open check. Its drawings stay packed until they are looked at.

class Detail {
  constructor() {
    this.plot = new Plot((event) => this.events.choose(event));
    this.slider = new Slider(this.plot);
    this.events = new EventTable(this.plot);
    this.turn = 0;
    $("#dataset").onchange = () => this.draw();
  }

  show(check, index) {
    this.check = check;
    const { packed, left_out: leftOut } = embedded(`drawings-${index}`) ?? { packed: [] };
    this.packed = packed;
    $("#detail").hidden = false;
    const module = element("span", "muted", check.module && `${check.module}::`);
    $("#name").replaceChildren(module, check.test);
    const cost = `${count(check.runs[1], "run")} in ${check.seconds[0]}`;
    const facts = [check.detector, check.seeding, cost];
    $("#facts").textContent = facts.filter(Boolean).join(" · ");
    const cause = (text) => element("li", text.startsWith(" ") ? "nested" : "", text.trim());
    fill($("#causes"), check.causes.map(cause));
    fill($("#scores tbody"), this.scoreRows());
    $("#detail .scroll").scrollTop = 0;
    fill($("#dataset"), packed.map(([name]) => new Option(name)));
    $("#dataset").hidden = !check.suite;
    $("#not-drawn").hidden = packed.length > 0 && !leftOut;
    $("#not-drawn").textContent = leftOut
      ? `${count(leftOut, "plot")} left out to keep this file small. run.plot() draws any run.`
      : "These points are in no time order, so there is no series to plot.";
    this.draw();
  }

  *scoreRows() {
    let dataset = "";
    for (const score of this.check.scores) {
      if (this.check.suite && score.dataset !== dataset) {
        dataset = score.dataset;
        yield this.datasetRow(dataset);
      }
      yield element(
        "tr",
        "",
        element("td", "", score.metric),
        ...["baseline", "now", "change", "chance"].map((key) => numberCell(score, key)),
        element("td", score.tone, score.outcome, element("span", "note", score.note)),
      );
    }
  }

  datasetRow(dataset) {
    const place = this.packed.findIndex(([name]) => name === dataset);
    const plot = () => {
      $("#dataset").selectedIndex = place;
      this.draw();
    };
    const cell = element("td", "dataset", place < 0 ? dataset : button(dataset, plot));
    cell.colSpan = 6;
    return element("tr", "", cell);
  }

  async draw() {
    const turn = ++this.turn;
    const chosen = this.packed[$("#dataset").selectedIndex];
    $("#drawing").hidden = !chosen;
    $("#detail").setAttribute("aria-busy", Boolean(chosen));
    if (!chosen) return;
    const { figure, slider, events } = await unpack(chosen[1]);
    if (turn !== this.turn) return;
    // Short of a regression, an event that fell may only have had other seeds.
    const dropped = this.check.scores.some((each) => each.dataset === chosen[0] && each.loss > 0);
    if (events && !(dropped && this.check.outcome === "regressed")) {
      events.worse = [];
      figure.layout.shapes = figure.layout.shapes.filter((shape) => shape.name !== "marked");
    }
    this.slider.cancel();
    $("#worse-key").hidden = !events?.worse.length;
    $("#panels").hidden = !events;
    if (events) {
      this.slider.show(slider);
      this.events.show(events);
    }
    await this.plot.draw(figure, events?.bounds ?? []);
    if (turn === this.turn) $("#detail").setAttribute("aria-busy", false);
  }
}

function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  const inflated = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(inflated).json();
}
