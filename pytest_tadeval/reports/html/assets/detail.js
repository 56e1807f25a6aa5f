// The open check and its chosen dataset. A drawing stays packed until it is looked at.

const DATASETS_ON_A_PAGE = 5;

class Detail {
  constructor() {
    this.plot = new SeriesPlot();
    this.slider = new Slider(this.plot);
    this.events = new EventTable();
    this.charts = { ranking: new Panels($("#ranking .figure")), cost: new Panels($("#cost .figure")) };
    this.datasets = new Pager($("#datasets table"), DATASETS_ON_A_PAGE, "datasets");
    $("#dataset").onchange = ({ target }) => address.go({ dataset: target.value });
  }

  async show(view) {
    this.view = view;
    const { state, open } = view;
    $("#detail").hidden = !open;
    $("#detail").ariaBusy = Boolean(open);
    if (!open) {
      this.part = null;
      return;
    }
    const part = open.check.parts.get(state.dataset);
    this.listDatasets(view);
    if (!part || part !== this.part) {
      this.part = null;
      const drawing = await unpack(part && $("script", part)?.textContent);
      if (view !== this.view) return;
      this.part = part;
      this.write(open.check, part, drawing);
      await this.draw(drawing);
    }
    if (view !== this.view) return;
    await this.plot.focus(this.events.choose(state));
    if (view === this.view) $("#detail").ariaBusy = false;
  }

  listDatasets({ state, open: { check, scores }, datasets }) {
    $("#suite").hidden = $("#picker").hidden = !check.parts.has("");
    $("#dataset").replaceChildren(...check.datasets.map((name) => new Option(name, name)));
    $("#dataset").value = state.dataset;
    $("#datasets").hidden = !datasets.length;
    this.datasets.show(datasets, state.dataset, (dataset) => {
      const { tr, metric } = scores.find((score) => score.dataset === dataset);
      const words = $("h3", check.parts.get(dataset))?.cloneNode(true).childNodes ?? [];
      const name = element("td", "name", link({ check: check.key, dataset }, "#picker", ...words));
      const cells = $$("[data-field=now], [data-field=change], .outcome", tr);
      const copies = cells.map((cell) => cell.cloneNode(true));
      return element("tr", "", name, element("td", "metric muted", metric), ...copies);
    });
  }

  write(check, part, drawing) {
    const copy = (node) => (node ? [node.cloneNode(true)] : []);
    $("#about").replaceChildren(...copy($(".about", check.section)));
    $("#means").replaceChildren(...copy(check.parts.get("")));
    $("#own").replaceChildren(...copy(part));
    for (const cause of $$("#own [data-event]")) {
      const state = { check: check.key, dataset: part.dataset.name, event: cause.dataset.event };
      cause.replaceChildren(link(state, "#series", cause.textContent));
    }
    for (const each of $$("#detail .part")) drawSeeds(each, drawing.seeds?.[each.dataset.name]);
    $("#left-out").hidden = !part || Boolean(drawing.caption);
  }

  async draw(drawing) {
    for (const name of ["series", "events", "slider", "ranking", "cost"]) {
      $(`#${name}`).hidden = !drawing[name];
    }
    for (const caption of $$("#detail .caption")) caption.textContent = drawing.caption;
    $("#cost-note").textContent = drawing.cost_note;
    this.events.load(drawing.events);
    this.plot.load(drawing.series, drawing.events?.rows);
    this.slider.load(drawing.slider);
    await Promise.all(Object.entries(this.charts).map(([name, chart]) => chart.show(drawing[name])));
  }
}

async function unpack(text) {
  if (!text) return {};
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  const inflated = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(inflated).json();
}
