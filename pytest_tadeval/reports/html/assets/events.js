// Each labelled event before and now, those that got worse first.

const EVENTS_AT_ONCE = 100;

class EventTable {
  constructor(plot) {
    this.plot = plot;
    this.body = $("#events tbody");
    $("#more").onclick = () => this.more();
  }

  show(events) {
    this.events = events;
    this.worse = new Map(events.worse);
    this.order = [...new Set([...this.worse.keys(), ...events.where.keys()])];
    const { before, now } = events.seeds;
    $("#events-note").textContent = events.before
      ? `baseline (${count(before, "seed")}) → now (${count(now, "seed")})`
      : `${count(now, "seed")}, with no comparable baseline`;
    this.body.replaceChildren();
    this.more();
    $("#events .scroll").scrollTop = 0;
  }

  more() {
    const shown = this.body.rows.length;
    const next = this.order.slice(shown, shown + EVENTS_AT_ONCE);
    this.body.append(...next.map((event) => this.row(event)));
    const left = this.order.length - this.body.rows.length;
    $("#more").hidden = !left;
    $("#more").textContent = `Show more (${left.toLocaleString("en")} left)`;
  }

  row(event) {
    const share = (value) => value.toFixed(2);
    const percent = (value) => `${Math.round(100 * value)}%`;
    const tr = element(
      "tr",
      this.worse.has(event) ? "worse" : "",
      element("td", "number muted", event),
      element("td", "", button(this.events.where[event])),
      this.cell(event, "precision", share),
      this.cell(event, "recall", share),
      this.cell(event, "found", percent),
    );
    tr.title = this.worse.get(event) ?? "";
    tr.onclick = () => this.choose(event);
    return tr;
  }

  cell(event, column, spell) {
    const text = (value) => (value === null ? "none" : spell(value));
    const now = this.events.now[column][event];
    if (!this.events.before) return element("td", "number", text(now));
    const before = this.events.before[column][event];
    const fell = this.worse.has(event) && before > now && text(before) !== text(now);
    return element(
      "td",
      "number",
      element("span", "muted", `${text(before)} → `),
      element("span", fell ? "now bad" : "now", text(now)),
    );
  }

  choose(event) {
    this.body.querySelector("[aria-current]")?.removeAttribute("aria-current");
    const place = this.order.indexOf(event);
    while (this.body.rows.length <= place) this.more();
    this.body.rows[place].setAttribute("aria-current", "true");
    this.body.rows[place].scrollIntoView({ block: "nearest" });
    this.plot.zoom(this.events.windows[event]);
  }
}
