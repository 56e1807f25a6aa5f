// What every page needs. Elements are only built from text nodes, so no name can become markup.

const $ = (selector, within = document) => within.querySelector(selector);
const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function embedded(id) {
  return JSON.parse(document.getElementById(id)?.textContent ?? "null");
}

function draw(node, { data, layout }, options) {
  node.style.height = `${layout.height}px`;
  const config = { displayModeBar: false, showTips: false, ...options };
  return Plotly.react(node, data, { ...layout, width: node.clientWidth }, config);
}

// Plotly's own resizing passes over a hidden plot, which then comes back with its old width.
function keepFitted(node, redraw) {
  const isStale = () => node.layout && node.clientWidth && node.layout.width !== node.clientWidth;
  new ResizeObserver(() => requestAnimationFrame(() => isStale() && redraw())).observe(node);
}

for (const each of $$("[data-live]")) each.hidden = false;

$("#theme").onclick = () => {
  const { style } = document.documentElement;
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  style.colorScheme = (style.colorScheme || preferred) === "dark" ? "light" : "dark";
};
