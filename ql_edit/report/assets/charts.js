// Line charts. A point holds, under each metric, its value and perhaps the two ends of an interval.

const DASHES = ["none", "6 3", "2 3", "9 3 2 3"];
const COLOURS = 8;

// Dashes tell apart the series that share a colour.
const pen = ({ colour, alike = 0 }) => ({
  fill: "none", stroke: `var(--s${colour % COLOURS})`, "stroke-width": 2,
  "stroke-dasharray": DASHES[(Math.floor(colour / COLOURS) + alike) % DASHES.length],
});
const swatch = (series) => svg("svg", { class: "swatch", viewBox: "0 0 22 10" }, svg("path", { d: "M0 5H22", ...pen(series) }));

function ticks(low, high, smallestStep) {
  const rough = Math.max((high - low) / 7, smallestStep);
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].find((factor) => factor * unit >= rough) * unit;
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, n) => +((first + n) * step).toPrecision(8));
}

function extent(values, margin) {
  const [low, high] = [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
  const room = margin * (high - low) || 0.5;
  return [low - room, high + room];
}

function drawChart(id, allSeries, metric, xTitle, yTitle) {
  const chart = allSeries
    .map((series, index) => ({ ...series, alike: allSeries.slice(0, index).filter(({ colour }) => colour === series.colour).length }))
    .map((series) => ({ ...series, points: series.points.filter((point) => point[metric.column][0] !== null) }))
    .filter((series) => series.points.length);
  byId(id).hidden = !chart.length;
  if (!chart.length) return;
  const points = chart.flatMap((series) => series.points);
  const [left, right] = extent(points.flatMap((point) => [point.x - 0.5, point.x + 0.5]), 0.02);
  const heights = [points.map((point) => point[metric.column]), chart.map((series) => (series.faint ?? []).map((curve) => curve.loss))];
  const [bottom, top] = metric.share ? [0, 100] : extent(heights.flat(Infinity).filter((value) => value !== null), 0.05);
  const x = (value) => 52 + (360 * (value - left)) / (right - left);
  const y = (value) => 220 - (210 * (value - bottom)) / (top - bottom);
  const line = (pairs, attributes, ...children) =>
    svg("polyline", { points: pairs.map(([a, b]) => `${x(a)},${y(b)}`).join(" "), fill: "none", ...attributes }, children);

  const axes = [
    ticks(bottom, top, 1e-6).map((tick) => [
      line([[left, tick], [right, tick]], { stroke: "var(--line)" }),
      svg("text", { x: 46, y: y(tick) + 4, "text-anchor": "end" }, `${tick}`),
    ]),
    ticks(left, right, 1).map((tick) => svg("text", { x: x(tick), y: 238, "text-anchor": "middle" }, `${tick}`)),
    svg("text", { x: 232, y: 255, "text-anchor": "middle" }, xTitle),
    svg("text", { transform: "translate(11 115) rotate(-90)", "text-anchor": "middle" }, yTitle),
  ];
  const marks = chart.map((series, index) => {
    const { stroke } = pen(series);
    // Side by side, so that series with the same values do not hide each other.
    const at = (point) => point.x + (0.3 * (index - (chart.length - 1) / 2)) / chart.length;
    const faint = (series.faint ?? []).map((curve) =>
      line(series.points.map((point, n) => [at(point), curve.loss[n]]), { stroke, opacity: 0.2 }, svg("title", {}, curve.image)));
    const dots = series.points.map((point) => {
      const [value, low, high] = point[metric.column];
      const title = svg("title", {}, `${series.name}: ${+value.toPrecision(3)} (${point.note})`);
      return [
        low != null && line([[at(point), low], [at(point), high]], { stroke, opacity: 0.4 }),
        svg("circle", { cx: x(at(point)), cy: y(value), r: series.points.length > 30 ? 1.5 : 3.5, fill: stroke }, title),
      ];
    });
    return [faint, line(series.points.map((point) => [at(point), point[metric.column][0]]), pen(series)), dots];
  });
  replace(byId(id).querySelector("div"),
    svg("svg", { class: "plot", viewBox: "0 0 420 260", role: "img", "aria-label": `${yTitle} against ${xTitle}` }, axes, marks),
    html("div", { class: "legend" }, chart.map((series) => html("span", {}, swatch(series), series.name, series.note && `: ${series.note}`))));
}
