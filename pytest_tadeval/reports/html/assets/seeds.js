// Each seed's value as a dot. The baseline's dots are in a row above those of now, on one scale.

const SEED_NAMES = { baseline: "baseline", rest: "other stored seeds", now: "now" };

function drawSeeds(part, metrics) {
  if (!metrics) return;
  const isDrawn = (side) => Object.values(metrics).some(({ values }) => values[side].length);
  const key = (side) => element("span", "key", element("i", `dot ${side}`), SEED_NAMES[side]);
  const heading = element("th", "seeds", "Each seed", ...Object.keys(SEED_NAMES).filter(isDrawn).map(key));
  const title = "Baseline and Now are the means of the dots with these names.";
  $("thead tr", part).append(Object.assign(heading, { scope: "col", title }));
  for (const tr of $$("tbody tr", part)) {
    const seeds = Object.hasOwn(metrics, tr.dataset.metric) && metrics[tr.dataset.metric];
    tr.append(element("td", "seeds", ...(seeds ? [seedStrip(seeds)] : [])));
  }
}

function seedStrip({ values, ends }) {
  const all = Object.values(values).flat();
  const low = Math.min(...all);
  const span = Math.max(...all) - low;
  const sides = Object.entries(values).filter(([, some]) => some.length);
  const dots = sides.flatMap(([side, some]) =>
    [...new Set(some)].map((value) => {
      const dot = element("i", `dot ${side}`);
      dot.style.left = `${span ? (100 * (value - low)) / span : 50}%`;
      dot.style.opacity = Math.max(0.35, Math.sqrt(some.filter((it) => it === value).length / some.length));
      return dot;
    }),
  );
  const counts = sides.map(([side, some]) => `${SEED_NAMES[side]}: ${some.length}`);
  const summary = `Values from ${ends.join(" to ")}. Seeds of ${counts.join("; ")}.`;
  const [first, last] = ends.map((text) => element("small", "", text));
  const strip = element("div", "strip", first, element("span", "", ...dots), last);
  return Object.assign(strip, { role: "img", title: summary, ariaLabel: summary });
}
