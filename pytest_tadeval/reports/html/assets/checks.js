// The checks, read from the page as it is without scripts, and the table that lists them.

const CHECKS_ON_A_PAGE = 15;

class Check {
  constructor(tr, section, index) {
    Object.assign(this, { tr, section, index }, section.dataset);
    this.parts = new Map($$(".part", section).map((part) => [part.dataset.name, part]));
    this.datasets = [...this.parts.keys()].filter(Boolean);
    this.rows = [...this.parts]
      .flatMap(([dataset, part]) =>
        $$("tbody tr", part).map((tr) => ({ tr, dataset, ...tr.dataset })),
      )
      .sort((one, other) => one.rank - other.rank);
  }

  // Return null if the filters hide the check. Otherwise return the rows that they leave, and how
  // far from the check's name the words were found, so that the best match can be listed first.
  matches({ filter, outcome, metric }) {
    if (outcome && outcome !== this.outcome) return null;
    let rows = this.rows.filter((row) => !metric || row.metric === metric);
    if (metric && !rows.length) return null;
    let distance = 0;
    for (const word of wordsOf(filter)) {
      const has = (text = "") => text.toLowerCase().includes(word);
      const named = rows.filter((row) => has(`${row.dataset} ${row.metric}`));
      const noted = rows.filter((row) => has($(".note", row.tr)?.textContent));
      const found = [has(this.name), has(this.status), named.length, noted.length, has(this.cause)];
      const place = found.findIndex(Boolean);
      if (place < 0) return null;
      distance += place;
      if (place !== 1) rows = [named, noted, rows].find((some) => some.length) ?? rows;
    }
    return { check: this, rows, distance };
  }
}

function wordsOf(filter = "") {
  return filter.toLowerCase().split(/\s+/).filter(Boolean);
}

function readChecks() {
  const rows = $$("#checks tbody tr");
  const checks = $$("#sections > *").map((section, at) => new Check(rows[at], section, at));
  $("#sections").remove();
  return checks;
}

// Complete a state, and say what it shows: the listed checks, the open one, and its datasets.
function resolve(checks, wanted) {
  const named = checks.find((check) => check.key === wanted.check);
  // A link from an earlier report may have filters that hide its own check in this one.
  if (named && !named.matches(wanted)) wanted = { ...wanted, filter: "", outcome: "", metric: "" };
  const listed = checks.flatMap((check) => check.matches(wanted) ?? []);
  sort(listed, wanted.sort);
  const open = wanted.check ? listed.find((each) => each.check === named) : listed[0];
  if (!open) return { state: wanted, listed, gone: wanted.check && `check ${wanted.check}` };
  const { check, rows } = open;
  const matching = new Set(rows.map((row) => row.dataset));
  const datasets = check.datasets.filter((name) => matching.has(name));
  const isGone = wanted.dataset && !check.datasets.includes(wanted.dataset);
  const dataset = (!isGone && wanted.dataset) || datasets[0] || check.datasets[0];
  const state = { ...wanted, check: check.key, dataset, event: isGone ? "" : wanted.event };
  return { state, listed, open, datasets, gone: isGone && `dataset ${wanted.dataset}` };
}

// Each column gives a list of values to sort by. A check without a value gives none.
const SORT_KEYS = {
  outcome: ({ check }) => [check.index],
  check: ({ check }) => [$("a", check.tr).textContent],
  now: ({ rows }) => numberIn(rows[0]?.tr, "now", "value"),
  seconds: ({ check }) => numberIn(check.tr, "seconds", "value").map((seconds) => -seconds),
  change: ({ rows }) =>
    numberIn(rows[0]?.tr, "change", "loss").flatMap((loss) => [!$(".bad", rows[0].tr), -loss]),
};

function numberIn(tr, field, attribute) {
  const text = tr && $(`[data-field=${field}]`, tr).dataset[attribute];
  return text ? [Number(text)] : [];
}

// A minus before the column's name reverses the order. Checks without a value always go last.
function sort(listed, column = "") {
  const [sign, field] = column.startsWith("-") ? [-1, column.slice(1)] : [1, column];
  const keyOf = Object.hasOwn(SORT_KEYS, field) ? SORT_KEYS[field] : (each) => [each.distance];
  for (const each of listed) each.key = keyOf(each);
  listed.sort(({ key: one }, { key: other }) => {
    if (!one.length || !other.length) return other.length - one.length;
    const at = one.findIndex((value, place) => value !== other[place]);
    return at < 0 ? 0 : sign * (one[at] > other[at] ? 1 : -1);
  });
}

class CheckTable {
  constructor(checks) {
    this.pager = new Pager($("#checks"), CHECKS_ON_A_PAGE, "checks");
    const metrics = new Set(checks.flatMap((check) => check.rows.map((row) => row.metric)));
    $("#metric").append(...[...metrics].sort().map((name) => new Option(name, name)));
    $("#metric").onchange = ({ target }) => address.go({ metric: target.value });
    $("#filter").oninput = ({ target }) => address.go({ filter: target.value });
    for (const chip of $$("#outcomes button")) {
      chip.onclick = () => address.go({ outcome: chip.value });
    }
    for (const heading of $$("#checks th[data-field]")) {
      const { field } = heading.dataset;
      const button = element("button", "", ...heading.childNodes);
      button.onclick = () => address.go({ sort: this.sort === field ? `-${field}` : field });
      heading.append(button);
    }
  }

  show({ state, listed, open }) {
    this.sort = state.sort || (state.filter ? "" : "outcome");
    $("#filter").value = state.filter ?? "";
    $("#metric").value = state.metric ?? "";
    // Values of different metrics cannot be compared, so their column needs a chosen metric.
    $("#checks").classList.toggle("one-metric", Boolean(state.metric));
    for (const chip of $$("#outcomes button")) chip.ariaPressed = chip.value === (state.outcome ?? "");
    for (const heading of $$("#checks th[data-field]")) {
      const { field } = heading.dataset;
      heading.ariaSort = { [field]: "ascending", [`-${field}`]: "descending" }[this.sort] ?? null;
    }
    $("#no-checks").hidden = listed.length > 0;
    this.pager.show(listed, open, (each) => checkRow(each, state.metric));
    const words = wordsOf(`${state.filter ?? ""} ${state.metric ?? ""}`);
    for (const tr of $$("#base [data-words]")) {
      tr.hidden = !words.every((word) => tr.dataset.words.toLowerCase().includes(word));
    }
  }
}

function movement({ metric, before, tr }) {
  return `${metric} ${before ? `${before} → ` : ""}${$("[data-field=now]", tr).textContent}`;
}

// A check's row in the list. If the filters leave out its worst row, it shows the worst that is left.
function checkRow({ check, rows: [row] }, metric) {
  const tr = check.tr.cloneNode(true);
  if (!row || (row === check.rows[0] && !metric)) return tr;
  const cell = (field) => $(`[data-field=${field}]`, row.tr).cloneNode(true);
  const place = check.parts.has("") ? ` on ${row.dataset || "average"}` : "";
  const note = $(".note", row.tr)?.textContent;
  $(".what", tr).textContent = `${movement(row)}${place}${note ? `, ${note}` : ""}`;
  for (const field of ["now", "change"]) $(`[data-field=${field}]`, tr).replaceWith(cell(field));
  return tr;
}
