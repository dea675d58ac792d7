// Draws the overview's chart from the series that the page carries.
const holder = document.getElementById("chart");
const DAY = 86400;
const compact = new Intl.NumberFormat("en", { notation: "compact" });
const dollars = new Intl.NumberFormat("en", { style: "currency", currency: "USD" });
const colour = (name) => () => getComputedStyle(holder).getPropertyValue(name);

function bars(label, name, align) {
  const value = (_, tokens) =>
    tokens == null ? "–" : `${compact.format(tokens)} (${dollars.format((tokens * holder.dataset.price) / 1e6)})`;
  const paths = uPlot.paths.bars({ size: [align ? 0.4 : 0.7, 48], align, radius: 0.15 });
  return { label, value, paths, fill: colour(name), width: 0, points: { show: false } };
}

function draw() {
  const [days, saved, predicted] = JSON.parse(holder.dataset.series);
  const year = days.length > 300 ? "numeric" : undefined;
  const date = new Intl.DateTimeFormat("en", { year, month: "short", day: "numeric", timeZone: "UTC" });
  const both = predicted.some(Boolean);
  const size = () => ({ width: holder.clientWidth, height: 220 });
  const axis = { stroke: colour("--faint"), ticks: { show: false }, grid: { stroke: colour("--line"), width: 1 } };
  const options = {
    ...size(),
    cursor: { y: false, points: { show: false }, drag: { x: false } },
    scales: {
      x: { time: false, range: (_, first, last) => [Math.min(first, last - 6 * DAY) - DAY / 2, last + DAY / 2] },
      y: { range: (_, low, high) => [Math.min(low, 0), Math.max(high, 1) * 1.05] },
    },
    series: [
      { label: "Day", value: (_, day) => (day == null ? "–" : date.format(day * 1000)) },
      bars("Saved", "--accent", both ? -1 : 0),
      ...(both ? [bars("Predicted", "--predicted", 1)] : []),
    ],
    axes: [
      {
        ...axis,
        size: 30,
        space: 90,
        grid: { show: false },
        incrs: [1, 2, 7, 14, 28, 91, 364, 1820].map((count) => count * DAY),
        values: (_, ticks) => ticks.map((day) => date.format(day * 1000)),
      },
      { ...axis, values: (_, ticks) => ticks.map(compact.format) },
    ],
  };
  const chart = new uPlot(options, both ? [days, saved, predicted] : [days, saved], holder);
  addEventListener("resize", () => chart.setSize(size()));
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => chart.redraw());
}

if (holder) draw();
