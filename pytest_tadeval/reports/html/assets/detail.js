// The open check and its chosen dataset. A drawing is unpacked only when it is shown.

const DATASETS_ON_A_PAGE = 5;
const FEWEST_FOLDED = 4;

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
    noteWhatIsGone(view.gone);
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
    const event = this.events.choose(state);
    if (state.event && !event) noteWhatIsGone(`event ${state.event} in this check`);
    await this.plot.focus(event);
    if (view === this.view) $("#detail").ariaBusy = false;
  }

  listDatasets({ state, open: { check, rows }, datasets }) {
    $("#suite").hidden = $("#picker").hidden = !check.parts.has("");
    $("#dataset").replaceChildren(...check.datasets.map((name) => new Option(name, name)));
    $("#dataset").value = state.dataset;
    $("#datasets").hidden = !datasets.length;
    this.datasets.show(datasets, state.dataset, (dataset) => {
      const row = rows.find((each) => each.dataset === dataset);
      const part = check.parts.get(dataset);
      const words = $("h3", part)?.cloneNode(true).childNodes ?? [];
      const name = element("td", "name", link({ check: check.key, dataset }, "#picker", ...words));
      const missed = !state.metric && part.dataset.missed;
      const outcome = missed ? element("td", "bad", "regressed") : $(".outcome", row.tr).cloneNode(true);
      return element("tr", "", name, element("td", "what", missed || movement(row)), outcome);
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
    for (const each of $$("#detail .part")) {
      drawSeeds(each, drawing.seeds?.[each.dataset.name]);
      foldPassingRows(each);
    }
    $("#left-out").hidden = !part || Boolean(drawing.caption);
  }

  async draw(drawing) {
    for (const name of ["series", "events", "slider", "ranking", "cost"]) {
      $(`#${name}`).hidden = !drawing[name];
    }
    $("#detail").classList.toggle("unlabelled", Boolean(drawing.unlabelled));
    $("#detail").classList.toggle("cost-first", Boolean(drawing.cost_first));
    for (const caption of $$("#detail .caption")) caption.textContent = drawing.caption;
    this.events.load(drawing.events);
    this.plot.load(drawing.series, drawing.events?.rows);
    this.slider.load(drawing.slider);
    await Promise.all(Object.entries(this.charts).map(([name, chart]) => chart.show(drawing[name])));
  }
}

// In a long table with failures, the rows that pass are one click away, so the plot stays near.
function foldPassingRows(part) {
  const rows = $$("tbody tr", part);
  const passing = rows.filter((tr) => !$(".outcome.bad", tr));
  if (passing.length < FEWEST_FOLDED || passing.length === rows.length) return;
  const button = element("button", "", `and ${passing.length} metrics that did not get worse`);
  const cell = Object.assign(element("td", "", button), { colSpan: rows[0].cells.length });
  const foot = element("tfoot", "", element("tr", "", cell));
  $("table", part).append(foot);
  for (const tr of passing) tr.hidden = true;
  button.onclick = () => {
    for (const tr of passing) tr.hidden = false;
    foot.remove();
  };
}

function noteWhatIsGone(what) {
  $("#gone").hidden = !what;
  $("#gone").textContent = what ? `This report has no ${what}. The link may be of another run.` : "";
}

async function unpack(text) {
  if (!text) return {};
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  const inflated = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(inflated).json();
}
