// A long table, a page at a time. It says how many rows there are, so it never looks complete.

class Pager {
  constructor(table, size, noun) {
    Object.assign(this, { size, noun, body: table.tBodies[0], items: [], page: 0 });
    const turn = (text, label, by) => {
      const button = Object.assign(element("button", "", text), { ariaLabel: label });
      button.onclick = () => this.turnTo(this.page + by);
      return button;
    };
    this.place = element("span", "muted");
    this.back = turn("‹", `Previous ${noun}`, -1);
    this.on = turn("›", `Next ${noun}`, 1);
    this.bar = element("nav", "pager", this.place, this.back, this.on);
    table.after(this.bar);
    this.body.onkeydown = (key) => this.steer(key);
  }

  // Show the page that holds the `current` item. The function `row` makes an item's row.
  show(items, current, row) {
    const hadFocus = this.body.contains(document.activeElement);
    Object.assign(this, { items, current, row });
    this.turnTo(Math.floor(Math.max(items.indexOf(current), 0) / this.size));
    if (hadFocus) $("[aria-current] a", this.body)?.focus({ preventScroll: true });
  }

  turnTo(page) {
    this.page = page;
    const first = page * this.size;
    const shown = this.items.slice(first, first + this.size);
    const rows = shown.map(this.row);
    rows.forEach((tr, at) => (tr.ariaCurrent = shown[at] === this.current ? "true" : null));
    this.body.replaceChildren(...rows);
    const last = first + shown.length;
    const [from, to, all] = [first + 1, last, this.items.length].map((n) => n.toLocaleString("en"));
    this.place.textContent = `${from}–${to} of ${all} ${this.noun}`;
    this.back.disabled = !page;
    this.on.disabled = last === this.items.length;
    this.bar.hidden = this.items.length <= this.size;
  }

  steer(key) {
    const at = this.page * this.size + key.target.closest("tr").sectionRowIndex;
    const to = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: this.items.length - 1 }[key.key];
    if (!(to in this.items)) return;
    key.preventDefault();
    address.go(parsed($("a", this.row(this.items[to])).hash));
    $("[aria-current]", this.body)?.scrollIntoView({ block: "nearest" });
  }
}
