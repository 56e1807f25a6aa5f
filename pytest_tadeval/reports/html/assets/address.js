// The reader's choices are one state, and the address mirrors it. All that shows follows from it.

// From the widest choice to the narrowest. A change forgets the choices that lie within it.
const LEVELS = [["filter", "outcome", "metric"], ["check"], ["dataset"], ["event"]];

class Address {
  // `resolve` fills in what a state leaves open, and `render` shows the result.
  constructor(resolve, render) {
    Object.assign(this, { resolve, render });
    addEventListener("popstate", () => this.read());
    addEventListener("click", (click) => {
      if (click.ctrlKey || click.metaKey || click.shiftKey) return;
      const row = click.target.closest("tbody tr");
      const link = click.target.closest("a") ?? (row && $("a", row));
      if (!link) return;
      click.preventDefault();
      this.go(parsed(link.hash));
      $(link.dataset.reveals).scrollIntoView({ block: "nearest" });
    });
  }

  read() {
    this.show(parsed(location.hash));
  }

  go(changes) {
    const changed = Object.keys(changes).filter((key) => changes[key] !== (this.state[key] ?? ""));
    const level = LEVELS.findIndex((keys) => keys.some((key) => changed.includes(key)));
    const within = level < 0 ? [] : LEVELS.slice(level + 1).flat();
    this.show({ ...this.state, ...Object.fromEntries(within.map((key) => [key, ""])), ...changes });
    if (!changed.length) return;
    // A word that is being typed is one step back, and not one for each letter.
    const typing = "filter" in changes;
    const step = typing && history.state?.typing ? "replaceState" : "pushState";
    history[step]({ typing }, "", Object.assign(new URL(location), { hash: spelled(this.state) }));
  }

  show(wanted) {
    const view = this.resolve(wanted);
    this.state = view.state;
    this.render(view);
  }
}

function parsed(hash) {
  return Object.fromEntries(new URLSearchParams(hash.slice(1)));
}

function spelled(state) {
  return `#${new URLSearchParams(Object.entries(state).filter(([, value]) => value))}`;
}

// A link to a state. A click also scrolls to the part of the page that it `reveals`.
function link(state, reveals, ...children) {
  const made = Object.assign(element("a", "", ...children), { href: spelled(state) });
  made.dataset.reveals = reveals;
  return made;
}
