const checks = readChecks();
const table = new CheckTable(checks);
const detail = new Detail();
const address = new Address(
  (wanted) => resolve(checks, wanted),
  (view) => {
    table.show(view);
    return detail.show(view);
  },
);
address.read({ scrolls: true });
