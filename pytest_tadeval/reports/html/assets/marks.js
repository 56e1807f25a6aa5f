// What a reader's choices add to the plot's layout.

const [INK, ALERT, WHAT_IF] = ["#8590a2", "#9a6be0", "#14a08c"];
const LABEL_PIXELS = 190;
const AT_THE_RIGHT = { xref: "paper", x: 1, xanchor: "right" };

function note(text, place) {
  return { text: `<b>${text}</b>`, showarrow: false, borderpad: 1, ...place };
}

// Give the traces of the alerts and the events what the slider's threshold would make of them.
function underThreshold(traces, { height, found }) {
  const score = traces.findLast((trace) => trace.name === "score");
  const rows = rowsOf(score).filter((_, at) => score.y[at] !== null && score.y[at] >= height);
  const symbol = found.map((isFound) => (isFound ? "triangle-down" : "triangle-down-open"));
  const hovertext = found.map((isFound, event) => `event ${event} would be ${isFound ? "found" : "missed"}`);
  const [events, alerts] = [traces[0], traces.at(-1)];
  const line = { ...alerts.marker.line, color: WHAT_IF };
  return [
    { ...events, hovertext, marker: { ...events.marker, symbol, color: WHAT_IF } },
    ...traces.slice(1, -1),
    { ...alerts, x: rows, y: rows.map(() => 0), marker: { ...alerts.marker, line } },
  ];
}

function markWhatIf(layout, axis, { height, threshold }) {
  const heading = layout.annotations.pop();
  layout.annotations.push({ ...heading, text: `<b>alerts if the threshold were ${threshold}</b>` });
  const across = { type: "line", xref: "paper", x0: 0, x1: 1, yref: axis, y0: height, y1: height };
  layout.shapes.push({ name: "what if", ...across, line: { color: WHAT_IF, width: 1.5 } });
  const place = { ...AT_THE_RIGHT, yref: axis, y: height, yanchor: "bottom" };
  layout.annotations.push(note("what if", place));
}

function markFarLine(layout, axis, above) {
  const side = above ? { y: 1, yanchor: "top" } : { y: 0, yanchor: "bottom" };
  const text = `the alert line is far ${above ? "above ↑" : "below ↓"}`;
  layout.annotations.push(note(text, { ...AT_THE_RIGHT, yref: `${axis} domain`, ...side }));
}

// Mark the point at which an event came closest to an alert.
function markPeak(layout, { text, row, height }, scoreAxis, pixels) {
  const [low, high] = layout.xaxis.range;
  const place = (row - low) / (high - low);
  // The event is in the middle, so the label goes outwards if there is room.
  const isRoomy = Math.min(place, 1 - place) * pixels > LABEL_PIXELS;
  const side = place > 0.5 === isRoomy ? { ax: 20, xanchor: "left" } : { ax: -20, xanchor: "right" };
  const arrow = { showarrow: true, arrowcolor: INK, arrowhead: 6, arrowwidth: 1, arrowsize: 1.5 };
  const yref = layout.shapes.find((shape) => shape.name === "alert line")?.yref ?? scoreAxis;
  // Near the top of the lane, the label goes below the point, or it would cover the lane's name.
  const [bottom, top] = layout[yref.replace("y", "yaxis")].range;
  const ay = height - bottom > 0.75 * (top - bottom) ? 18 : -16;
  layout.annotations.push(note(text, { x: row, yref, y: height, ay, ...side, ...arrow }));
}

function markFormerAlert(layout, row) {
  const [low, high] = layout.xaxis.range;
  if (row < low || row > high) return;
  const down = { type: "line", x0: row, x1: row, yref: "paper", y0: 0, y1: 1 };
  layout.shapes.push({ name: "former alert", ...down, line: { color: ALERT, width: 1 } });
  const isNearTheStart = row - low < 0.3 * (high - low);
  const side = isNearTheStart ? { xanchor: "left", xshift: 20 } : { xanchor: "right", xshift: -6 };
  const place = { x: row, yref: "paper", y: 1, yanchor: "top", ...side };
  layout.annotations.push(note("baseline's first alert", place));
}
