// Elements are only ever built from text nodes, so no name can become markup.

const $ = (selector) => document.querySelector(selector);
const $$ = (selector) => [...document.querySelectorAll(selector)];

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function button(text, onclick) {
  return Object.assign(element("button", "link", text), { type: "button", onclick });
}

function fill(parent, children) {
  const fragment = document.createDocumentFragment();
  for (const child of children) fragment.append(child);
  parent.replaceChildren(fragment);
}

function count(amount, noun) {
  return `${amount.toLocaleString("en")} ${noun}${amount === 1 ? "" : "s"}`;
}

function embedded(id) {
  return JSON.parse(document.getElementById(id)?.textContent ?? "null");
}

function numberCell(score, key) {
  const cell = element("td", "number", score?.[key][0] ?? "");
  if (key === "change" && score) cell.classList.add(score.tone);
  if (key === "now" && score?.note) {
    cell.title = score.note;
    if (score.now[1] !== null) cell.classList.add("flagged");
  }
  return cell;
}
