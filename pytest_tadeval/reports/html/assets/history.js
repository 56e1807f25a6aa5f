// Plotly takes a while over each chart, so only those that come into view are drawn.

embedded("figures").forEach((figure, index) => {
  const node = $$(".chart")[index];
  node.style.height = `${figure.layout.height}px`;
  const watcher = new IntersectionObserver(
    (changes) => {
      if (!changes.some((change) => change.isIntersecting)) return;
      watcher.disconnect();
      draw(node, figure);
      keepFitted(node, () => draw(node, figure));
    },
    { rootMargin: "300px" },
  );
  watcher.observe(node);
});
