// The table of checks: one row each, sorted, filtered and chosen from.

const NUMBERS = $$("#checks th.number button").map((heading) => heading.value);

class CheckTable {
  constructor(checks, onOpen) {
    this.onOpen = onOpen;
    this.outcome = "";
    this.order = { key: "urgency", sign: 1 };
    this.rows = checks.map((check, index) => {
      const names = [check.module, check.test, check.detector];
      const words = [...names, ...check.scores.map((score) => score.dataset)].join(" ");
      const row = { check, index, words: words.toLowerCase(), tr: element("tr") };
      row.tr.tabIndex = -1;
      row.tr.onclick = () => this.open(row);
      return row;
    });
    const metrics = new Set(checks.flatMap((check) => check.scores.map((score) => score.metric)));
    $("#metric").append(...[...metrics].sort().map((name) => new Option(name, name)));
    this.listen();
    this.write();
  }

  listen() {
    $("#metric").onchange = () => this.write();
    $("#filter").oninput = () => this.arrange();
    for (const chip of $$("#outcomes button")) {
      chip.onclick = () => {
        this.outcome = chip.value;
        for (const each of $$("#outcomes button")) each.setAttribute("aria-pressed", each === chip);
        this.arrange();
      };
    }
    for (const heading of $$("#checks th button")) {
      heading.onclick = () => {
        const sign = this.order.key === heading.value ? -this.order.sign : 1;
        this.order = { key: heading.value, sign };
        this.arrange();
      };
    }
    $("#checks tbody").onkeydown = (event) => {
      const at = this.shown.findIndex((row) => row.tr === event.target);
      const last = this.shown.length - 1;
      const to = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: last, Enter: at, " ": at };
      const row = this.shown[to[event.key]];
      if (!row) return;
      event.preventDefault();
      this.open(row);
      row.tr.focus();
    };
  }

  write() {
    const metric = $("#metric").value;
    for (const row of this.rows) {
      const { check } = row;
      row.score = headline(check, metric);
      const name = element("td", "", check.test);
      name.title = [check.module, check.test].filter(Boolean).join("::");
      const dataset = check.suite && row.score?.dataset ? ` on ${row.score.dataset}` : "";
      const measured = element("td", "muted", (row.score?.metric ?? "") + dataset);
      measured.title = measured.textContent;
      const pill = element("span", `pill ${check.tone}`, check.status);
      pill.classList.toggle("accepted", check.status !== check.outcome);
      row.tr.replaceChildren(
        element("td", "", pill),
        name,
        measured,
        ...NUMBERS.map((key) => numberCell(key in check ? check : row.score, key)),
      );
    }
    this.arrange();
  }

  arrange() {
    const words = $("#filter").value.toLowerCase().split(/\s+/);
    const { key, sign } = this.order;
    this.shown = this.rows
      .filter((row) => !this.outcome || row.check.outcome === this.outcome)
      .filter((row) => words.every((word) => row.words.includes(word)))
      .sort((one, other) => compare(sortValue(one, key), sortValue(other, key), sign));
    for (const heading of $$("#checks th")) {
      const direction = sign > 0 ? "ascending" : "descending";
      heading.setAttribute("aria-sort", heading.firstChild.value === key ? direction : "none");
    }
    fill($("#checks tbody"), this.shown.map((row) => row.tr));
    $("#no-checks").hidden = this.shown.length > 0;
    this.setTabStop();
  }

  open(row) {
    if (row === this.current) return;
    this.current?.tr.removeAttribute("aria-current");
    this.current = row;
    row.tr.setAttribute("aria-current", "true");
    this.setTabStop();
    this.onOpen(row.check, row.index);
  }

  // The table is one stop for the Tab key, and the arrow keys move within it.
  setTabStop() {
    if (this.tabStop) this.tabStop.tr.tabIndex = -1;
    this.tabStop = this.shown.includes(this.current) ? this.current : this.shown[0];
    if (this.tabStop) this.tabStop.tr.tabIndex = 0;
  }
}

// The score that stands for a check: the chosen metric, or else the one behind its outcome.
function headline(check, metric) {
  if (metric) return check.scores.find((score) => score.metric === metric);
  const urgent = check.scores.filter((score) => score.outcome === check.outcome);
  const own = urgent.filter((score) => !score.dataset);
  const [first = check.scores[0], ...others] = own.length ? own : urgent;
  if (check.tone === "plain") return first;
  return others.reduce((a, b) => (Math.abs(b.loss) > Math.abs(a.loss) ? b : a), first);
}

function sortValue({ check, score, index }, key) {
  if (key === "urgency") return index;
  if (key === "metric") return score?.metric ?? null;
  if (key === "test") return check.test;
  return (check[key] ?? score?.[key])?.[1] ?? null;
}

// Empty cells go last in either direction.
function compare(one, other, sign) {
  if (one === null || other === null) return (one === null) - (other === null);
  return sign * ((one > other) - (one < other));
}
