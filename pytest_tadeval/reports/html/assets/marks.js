// What a reader's choices add to the plot's layout.

const [INK, ALERT, WHAT_IF] = ["#8590a2", "#9a6be0", "#14a08c"];

function note(text, place) {
  return { text: `<b>${text}</b>`, showarrow: false, borderpad: 1, ...place };
}

function markWhatIf(layout, axis, height) {
  const across = { type: "line", xref: "paper", x0: 0, x1: 1, yref: axis, y0: height, y1: height };
  layout.shapes.push({ name: "what if", ...across, line: { color: WHAT_IF, width: 1.5 } });
  const place = { xref: "paper", x: 1, xanchor: "right", yref: axis, y: height, yanchor: "bottom" };
  layout.annotations.push(note("what if", place));
}

function markFarLine(layout, axis, above) {
  const side = above ? { y: 1, yanchor: "top" } : { y: 0, yanchor: "bottom" };
  const text = `the alert line is far ${above ? "above ↑" : "below ↓"}`;
  layout.annotations.push(note(text, { xref: "paper", x: 1, xanchor: "right", yref: `${axis} domain`, ...side }));
}

// The point at which an event came closest to an alert.
function markPeak(layout, { text, row, height }, scoreAxis) {
  const [low, high] = layout.xaxis.range;
  const side = row < (low + high) / 2 ? { ax: 20, xanchor: "left" } : { ax: -20, xanchor: "right" };
  const arrow = { showarrow: true, arrowcolor: INK, arrowhead: 6, arrowwidth: 1, arrowsize: 1.5 };
  const yref = layout.shapes.find((shape) => shape.name === "alert line")?.yref ?? scoreAxis;
  layout.annotations.push(note(text, { x: row, yref, y: height, ay: -16, ...side, ...arrow }));
}

function markFormerAlert(layout, row) {
  const [low, high] = layout.xaxis.range;
  if (row < low || row > high) return;
  const down = { type: "line", x0: row, x1: row, yref: "paper", y0: 0, y1: 1 };
  layout.shapes.push({ name: "former alert", ...down, line: { color: ALERT, width: 1 } });
  const side = row < 0.7 * low + 0.3 * high ? { xanchor: "left", xshift: 20 } : { xanchor: "right", xshift: -6 };
  layout.annotations.push(note("baseline's first alert", { x: row, yref: "paper", y: 1, yanchor: "top", ...side }));
}
