// Each seed's value as a dot: the baseline's in a row above those of now, on one scale.

function drawSeeds(part, metrics) {
  if (!metrics) return;
  const key = (name) => element("span", "key", element("i", `dot ${name}`), name);
  const heading = element("th", "seeds", "Each seed", key("baseline"), key("now"));
  $("thead tr", part).append(Object.assign(heading, { scope: "col" }));
  for (const tr of $$("tbody tr", part)) {
    const seeds = metrics[tr.dataset.metric];
    tr.append(element("td", "seeds", ...(seeds ? [seedStrip(seeds)] : [])));
  }
}

function seedStrip({ baseline, now, ends, summary }) {
  const low = Math.min(...baseline, ...now);
  const span = Math.max(...baseline, ...now) - low;
  const dots = Object.entries({ baseline, now }).flatMap(([name, values]) =>
    values.map((value) => {
      const dot = element("i", `dot ${name}`);
      dot.style.left = `${span ? (100 * (value - low)) / span : 50}%`;
      dot.style.opacity = Math.max(0.35, 1 / Math.sqrt(values.length));
      return dot;
    }),
  );
  const [first, last] = ends.map((text) => element("small", "", text));
  const strip = element("div", "strip", first, element("span", "", ...dots), last);
  return Object.assign(strip, { role: "img", title: summary, ariaLabel: summary });
}
