// The table of events, in the baseline and now. Those that got worse come first.

const EVENTS_ON_A_PAGE = 6;

class EventTable {
  constructor() {
    this.pager = new Pager($("#events table"), EVENTS_ON_A_PAGE, "events");
  }

  load(events) {
    this.events = events ?? { rows: [], columns: [], note: "" };
    const { columns, note } = this.events;
    const heading = ([text, title], className = "number") =>
      Object.assign(element("th", className, text), { scope: "col", title });
    const first = [heading(["#", ""]), heading(["Where", ""], "")];
    $("#events thead tr").replaceChildren(...first, ...columns.map((column) => heading(column)));
    $("#events-note").textContent = note;
  }

  // Mark and explain the state's event, and return it.
  choose(state) {
    const { rows } = this.events;
    const chosen = rows.find((row) => String(row.event) === state.event);
    this.pager.show(rows, chosen, (row) => this.row(row, state));
    $("#why").hidden = !rows.length;
    $("#why").className = chosen ? (chosen.worse ? "chosen worse" : "chosen") : "";
    const line = (text) => element("span", "incident", text);
    const words = chosen
      ? [element("b", "", `${chosen.where}. `), chosen.story, ...chosen.incidents.map(line)]
      : ["Click a marker or a row below to see why it was found or missed. Drag to zoom."];
    $("#why").replaceChildren(...words);
    return chosen;
  }

  row({ event, where, incidents, worse, cells }, { check, dataset }) {
    const values = cells.map(([before, now, fell], at) => {
      const parts = before ? [element("span", "muted", `${before} →`), " "] : [];
      const cell = element("td", "number", ...parts, element("span", fell ? "bad" : "", now));
      cell.dataset.label = this.events.columns[at][0];
      return cell;
    });
    // A narrow table may break a line between two time stamps, but not within one.
    const ends = where.split(/(?<= to) /).flatMap((end) => [" ", element("span", "", end)]).slice(1);
    const name = element("td", "name", link({ check, dataset, event: String(event) }, "#series", ...ends));
    name.append(...incidents.map((text) => element("p", "muted", text)));
    return element("tr", worse ? "worse" : "", element("td", "number muted", event), name, ...values);
  }
}
