// Small charts that stand side by side, or one above the other where the page is narrow.

const LEAST_PANEL_WIDTH = 300;

class Panels {
  constructor(node) {
    this.node = node;
    keepFitted(node, () => this.show(this.figure));
  }

  show(figure) {
    this.figure = figure;
    if (!figure) return;
    const layout = structuredClone(figure.layout);
    const { columns } = layout.grid;
    if (this.node.clientWidth < LEAST_PANEL_WIDTH * columns) {
      Object.assign(layout.grid, { rows: columns, columns: 1 });
      layout.height *= columns;
    }
    return draw(this.node, { data: figure.data, layout });
  }
}
