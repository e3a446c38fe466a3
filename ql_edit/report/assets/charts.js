const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#5d3a9b", "#555555"];

// A method has one colour in every chart.
const seriesNames = [...new Set([...data.counts, ...data.trend, ...data.losses].map((series) => series.name))];
const colourOf = (series) => COLOURS[seriesNames.indexOf(series.name) % COLOURS.length];
const dashOf = (series) => (Math.floor(seriesNames.indexOf(series.name) / COLOURS.length) % 2 ? "5 3" : "none");

function ticks(low, high, smallestStep) {
  const rough = Math.max((high - low) / 10, smallestStep);
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].find((factor) => factor * unit >= rough) * unit;
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, n) => +((first + n) * step).toPrecision(8));
}

// A point holds, under each metric, its value and perhaps the two ends of an interval.
function drawChart(id, metric, xTitle, yTitle) {
  const chart = data[id].map((series) => ({ ...series, points: series.points.filter((p) => p[metric][0] !== null) }));
  const points = chart.flatMap((series) => series.points);
  if (!points.length) return byId(id).replaceChildren(html("p", { class: "aside" }, "Nothing to show."));
  const [left, right] = [Math.min(...points.map((p) => p.x)) - 0.5, Math.max(...points.map((p) => p.x)) + 0.5];
  const top = metric === "loss" ? 1.5 * Math.max(...points.map((p) => p.loss[0]), 1e-6) : 100;
  const x = (value) => 56 + (356 * (value - left)) / (right - left);
  const y = (value) => 220 - (210 * value) / top;
  const line = (pairs, attributes, ...children) =>
    svg("polyline", { points: pairs.map(([a, b]) => `${x(a)},${y(b)}`).join(" "), fill: "none", ...attributes }, children);

  const axes = [
    ticks(0, top, top / 6).map((tick) => [
      line([[left, tick], [right, tick]], { stroke: "#e6e8eb" }),
      svg("text", { x: 50, y: y(tick) + 4, "text-anchor": "end" }, `${tick}`),
    ]),
    ticks(left, right, 1).map((tick) => svg("text", { x: x(tick), y: 236, "text-anchor": "middle" }, `${tick}`)),
    svg("text", { x: 234, y: 254, "text-anchor": "middle" }, xTitle),
    svg("text", { transform: "translate(11 115) rotate(-90)", "text-anchor": "middle" }, yTitle),
  ];
  const marks = chart.map((series, index) => {
    const stroke = colourOf(series);
    // Side by side, so that series with the same values do not hide each other.
    const at = (point) => point.x + (0.4 * (index - (chart.length - 1) / 2)) / chart.length;
    const faint = (series.faint ?? []).map((curve) =>
      line(curve.steps.map((step, n) => [step, curve.loss[n]]), { stroke, opacity: 0.15 }, svg("title", {}, curve.image)));
    const dots = series.points.map((point) => {
      const [value, low, high] = point[metric];
      const title = svg("title", {}, `${series.name}: ${+value.toPrecision(3)} (${point.note})`);
      return [
        low != null && line([[at(point), low], [at(point), high]], { stroke, opacity: 0.35 }),
        svg("circle", { cx: x(at(point)), cy: y(value), r: series.points.length > 30 ? 1.5 : 3, fill: stroke }, title),
      ];
    });
    const path = series.points.map((point) => [at(point), point[metric][0]]);
    return [faint, line(path, { stroke, "stroke-width": 1.8, "stroke-dasharray": dashOf(series) }), dots];
  });
  const legend = chart.map((series) =>
    html("span", {}, html("b", { style: `color: ${colourOf(series)}` }, dashOf(series) === "none" ? "━ " : "╍ "), series.name));
  byId(id).replaceChildren(
    svg("svg", { viewBox: "0 0 420 260", role: "img", "aria-label": `${yTitle} against ${xTitle}` }, axes, marks),
    html("div", { class: "legend" }, legend),
  );
}

function drawAccuracy() {
  const { value, text } = byId("metric").selectedOptions[0];
  drawChart("counts", value, "objects in the source", `${text} %`);
  drawChart("trend", value, "run", `${text} %`);
}

byId("metric").addEventListener("change", drawAccuracy);
drawAccuracy();
drawChart("losses", "loss", "step", "loss");
