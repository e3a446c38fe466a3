// The leaderboard, the reviews against the judge, and the charts.

const titled = ({ title, share }) => (share ? `${title} %` : title);
const varies = (rows, name) => new Set(rows.map((row) => row[name])).size > 1;

// A row for each method under a heading for each kind of edit. `cells` gets a row and the rows beside it.
function table(rows, headings, cells) {
  const groups = Map.groupBy(rows, (row) => present([row.kind ?? "not read", varies(rows, "pack") && `${row.pack} pack`]).join(", "));
  return html("table", {},
    html("thead", {}, html("tr", {}, html("th", {}, "Kind and method"), headings)),
    [...groups].map(([name, group]) => html("tbody", {},
      html("tr", {}, html("th", { scope: "rowgroup" }, name)),
      group.map((row) => html("tr", {},
        html("th", { scope: "row" }, "colour" in row && swatch(row), row.method, row.label && row.label !== "default" && html("small", {}, ` ${row.label}`)),
        cells(row, group))))));
}

function estimate({ column: name, share }, row, rivals) {
  const shown = (value) => value.toFixed(share ? 1 : 2);
  if (row[name] === null) return html("td", {}, "–");
  const values = rivals.filter((rival) => rival[name] !== null).map((rival) => +shown(rival[name]));
  const best = +shown(row[name]) === Math.max(...values) && Math.min(...values) < Math.max(...values);
  return html("td", { "data-metric": name }, html("span", { class: best && "best" }, shown(row[name])),
    html("small", {}, row[`${name}_low`] !== null && `${shown(row[`${name}_low`])} to ${shown(row[`${name}_high`])}`));
}

function countColumns(titles) {
  return {
    headings: Object.values(titles).map((title) => html("th", {}, title)),
    cells: (row) => Object.keys(titles).map((name) => html("td", { "data-count": name }, whole(row[name]))),
  };
}

function showLeaderboard(rows, metrics) {
  const titles = Object.entries({ n: "Edits", images: "Pictures", failed: "Failed", unjudged: "Not judged" });
  const counts = countColumns(Object.fromEntries(titles.filter(([name]) => rows.some((row) => row[name]))));
  const headings = metrics.map((metric) => html("th", { class: "estimate", title: metric.meaning }, titled(metric)));
  replace(byId("leaderboard"), table(rows, [headings, counts.headings],
    (row, rivals) => [metrics.map((metric) => estimate(metric, row, rivals)), counts.cells(row)]));
}

function showAgreement(rows) {
  const counts = countColumns({
    rejected_successes: "Passed, but rejected", approved_misses: "Missed, but approved",
    approved_successes: "Passed and approved", rejected_misses: "Missed and rejected",
  });
  byId("agreement").hidden = !rows.length;
  replace(byId("agreement").querySelector(".wide"), table(rows, counts.headings, counts.cells));
}

let summaryIsStale = true;
async function showSummary() {
  summaryIsStale = false;
  const summary = await source.summary();
  const metrics = data.metrics.filter(({ column }) => summary.leaderboard.some((row) => row[column] != null));
  showLeaderboard(summary.leaderboard, metrics);
  showAgreement(summary.agreement);
  const menu = byId("metric");
  replace(menu, metrics.map(({ column, title }) => html("option", { value: column, selected: column === address().get("score") }, title)));
  const draw = () => {
    const metric = metrics[menu.selectedIndex];
    if (!metric) return;
    drawChart("counts", summary.counts, metric, "objects in the source", titled(metric));
    drawChart("trend", summary.trend, metric, "run", titled(metric));
  };
  menu.onchange = () => {
    setAddress({ score: menu.selectedIndex ? menu.value : null });
    draw();
  };
  draw();
  drawChart("losses", summary.losses, { column: "loss" }, "step", "loss, % of the start");
}

// The server adds up the scores only when someone scrolls to them.
function startSummary() {
  if (!served) return showSummary();
  const failed = (error) => {
    summaryIsStale = true;
    replace(byId("leaderboard"), html("p", { class: "cause" }, error.message));
  };
  new IntersectionObserver((seen) => seen.at(-1).isIntersecting && summaryIsStale && pageShown.then(showSummary).catch(failed))
    .observe(byId("summary"));
}
