const detail = new Detail();
const checks = new CheckTable(embedded("checks-data"), (check, index) => detail.show(check, index));
if (checks.rows.length) checks.open(checks.rows[0]);

$("#theme").onclick = () => {
  const { style } = document.documentElement;
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  style.colorScheme = (style.colorScheme || preferred) === "dark" ? "light" : "dark";
};
