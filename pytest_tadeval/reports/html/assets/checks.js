// The checks, read from the page as it is without scripts, and the table that lists them.

const CHECKS_ON_A_PAGE = 15;

class Check {
  constructor(tr, section, index) {
    Object.assign(this, { tr, section, index }, section.dataset);
    this.words = `${$("h2", section).textContent} ${this.words}`.toLowerCase();
    this.parts = new Map($$(".part", section).map((part) => [part.dataset.name, part]));
    this.datasets = [...this.parts.keys()].filter(Boolean);
    this.scores = [...this.parts]
      .flatMap(([dataset, part]) =>
        $$("tbody tr", part).map((tr) => ({ tr, dataset, ...tr.dataset })),
      )
      .sort((one, other) => one.rank - other.rank);
  }

  // The scores that the reader's filters leave, the most telling first, or null if it is hidden.
  matches({ filter = "", outcome, metric }) {
    if (outcome && outcome !== this.outcome) return null;
    let scores = this.scores.filter((score) => !metric || score.metric === metric);
    if (metric && !scores.length) return null;
    for (const word of filter.toLowerCase().split(/\s+/).filter(Boolean)) {
      const named = scores.filter((it) => `${it.dataset} ${it.metric}`.toLowerCase().includes(word));
      if (named.length) scores = named;
      else if (!this.words.includes(word)) return null;
    }
    return scores;
  }
}

function readChecks() {
  const rows = $$("#checks tbody tr");
  const checks = $$("#sections > *").map((section, at) => new Check(rows[at], section, at));
  $("#sections").remove();
  return checks;
}

// Complete a state, and say what it shows: the list of checks, the open one, and its scores.
function resolve(checks, wanted) {
  const listed = checks
    .map((check) => ({ check, scores: check.matches(wanted) }))
    .filter((each) => each.scores)
    .sort(byColumn(wanted.sort));
  const open = listed.find((each) => each.check.key === wanted.check) ?? listed[0];
  const { check, scores = [] } = open ?? {};
  const matching = new Set(scores.map((score) => score.dataset));
  const datasets = check?.datasets.filter((name) => matching.has(name)) ?? [];
  const choices = [wanted.dataset, ...datasets, ...(check?.datasets ?? [])];
  const dataset = choices.find((name) => check?.datasets.includes(name));
  const event = !wanted.check || wanted.check === check?.key ? wanted.event : "";
  return { state: { ...wanted, check: check?.key, dataset, event }, listed, open, datasets };
}

// A column's name sorts up, and with a minus down. Empty cells go last in either direction.
function byColumn(sort = "") {
  const [sign, field] = sort.startsWith("-") ? [-1, sort.slice(1)] : [1, sort];
  const value = ({ check, scores: [score] }) => {
    if (field === "check") return $("a", check.tr).textContent;
    if (field === "metric") return score?.metric ?? null;
    const cells = [...(score?.tr.cells ?? []), ...check.tr.cells];
    const cell = cells.find((td) => td.dataset.field === field);
    return cell ? JSON.parse(cell.dataset.value) : check.index;
  };
  return (one, other) => {
    const [a, b] = [one, other].map((each) => (each.value ??= field ? value(each) : 0));
    return a === null || b === null ? (a === null) - (b === null) : sign * ((a > b) - (a < b));
  };
}

class CheckTable {
  constructor(checks) {
    this.pager = new Pager($("#checks"), CHECKS_ON_A_PAGE, "checks");
    const metrics = new Set(checks.flatMap((check) => check.scores.map((score) => score.metric)));
    $("#metric").append(...[...metrics].sort().map((name) => new Option(name, name)));
    $("#metric").onchange = ({ target }) => address.go({ metric: target.value });
    $("#filter").oninput = ({ target }) => address.go({ filter: target.value });
    for (const chip of $$("#outcomes button")) {
      chip.onclick = () => address.go({ outcome: chip.value });
    }
    for (const heading of $$("#checks th")) {
      const { field } = heading.dataset;
      const button = element("button", "", ...heading.childNodes);
      button.onclick = () => address.go({ sort: this.sort === field ? `-${field}` : field });
      heading.append(button);
    }
  }

  show({ state, listed, open }) {
    this.sort = state.sort || "outcome";
    $("#filter").value = state.filter ?? "";
    $("#metric").value = state.metric ?? "";
    for (const chip of $$("#outcomes button")) chip.ariaPressed = chip.value === (state.outcome ?? "");
    for (const heading of $$("#checks th")) {
      const { field } = heading.dataset;
      heading.ariaSort = { [field]: "ascending", [`-${field}`]: "descending" }[this.sort] ?? null;
    }
    $("#no-checks").hidden = listed.length > 0;
    this.pager.show(listed, open, ({ check, scores: [score] }) => checkRow(check, score));
  }
}

function checkRow(check, score) {
  const tr = check.tr.cloneNode(true);
  if (!score) return tr;
  const dataset = check.parts.has("") && score.dataset ? ` on ${score.dataset}` : "";
  $(".metric", tr).textContent = score.metric + dataset;
  for (const cell of $$("[data-field]", score.tr)) {
    $(`[data-field=${cell.dataset.field}]`, tr).replaceWith(cell.cloneNode(true));
  }
  return tr;
}
