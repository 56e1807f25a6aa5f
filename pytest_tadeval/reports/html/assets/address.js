// The reader's choices are one state, which the address mirrors. It decides all that is shown.

// These go from the widest choice to the narrowest. A change resets all the narrower choices.
const LEVELS = [["filter", "outcome", "metric", "sort"], ["check"], ["dataset"], ["event"]];

class Address {
  // `resolve` fills in what a state leaves open, and `render` shows the result.
  constructor(resolve, render) {
    Object.assign(this, { resolve, render });
    // An entry that this page has shown has a state, and the browser restores its scroll position.
    addEventListener("popstate", () => this.read({ scrolls: !history.state }));
    addEventListener("click", (click) => {
      if (click.ctrlKey || click.metaKey || click.shiftKey) return;
      const row = click.target.closest("tbody tr");
      const link = click.target.closest("a") ?? (row && $("a", row));
      if (!link) return;
      click.preventDefault();
      if (!link.dataset.reveals) return $(link.hash).scrollIntoView();
      this.go(parsed(link.hash)).then(() => $(link.dataset.reveals).scrollIntoView({ block: "nearest" }));
    });
  }

  // Show what the address asks for, and scroll to its event or its check.
  async read({ scrolls }) {
    const wanted = parsed(location.hash);
    history.replaceState(history.state ?? {}, "");
    await this.show(wanted);
    if (!scrolls || !wanted.check) return;
    const places = ["#gone", ...(wanted.event ? ["#series"] : []), "#detail"];
    places.map((name) => $(name)).find((place) => !place.hidden).scrollIntoView();
  }

  go(changes) {
    const changed = Object.keys(changes).filter((key) => changes[key] !== (this.state[key] ?? ""));
    const level = LEVELS.findIndex((keys) => keys.some((key) => changed.includes(key)));
    const within = level < 0 ? [] : LEVELS.slice(level + 1).flat();
    const reset = Object.fromEntries(within.map((key) => [key, ""]));
    const shown = this.show({ ...this.state, ...reset, ...changes });
    if (!changed.length) return shown;
    // The back button undoes a whole typed word, and not one letter at a time.
    const typing = "filter" in changes;
    const step = typing && history.state?.typing ? "replaceState" : "pushState";
    history[step]({ typing }, "", Object.assign(new URL(location), { hash: spelled(this.state) }));
    return shown;
  }

  show(wanted) {
    const view = this.resolve(wanted);
    this.state = view.state;
    return this.render(view);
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
