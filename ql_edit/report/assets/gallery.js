// Only one page of cards is ever in the document, however many edits there are.
const PAGE = 48;
const FILTERS = { verdict: "Verdict", kind: "Kind", method: "Method", label: "Settings", pack: "Pack", source_count: "Objects" };
let matches = [];
let first = 0;

function boxes(objects, kind) {
  return objects.map(([label, x0, y0, x1, y1]) =>
    svg("rect", { class: kind, x: `${100 * x0}%`, y: `${100 * y0}%`, width: `${100 * (x1 - x0)}%`, height: `${100 * (y1 - y0)}%` },
      svg("title", {}, label)));
}

function frame(path, alt, ...overlays) {
  const src = data.pictures[path];
  if (!src) return html("div", { class: "absent" }, path ? "file missing from the store" : `no ${alt}`);
  return html("div", { class: "frame" }, html("img", { src, alt }), svg("svg", {}, overlays));
}

function tally(objects) {
  const counts = new Map();
  for (const [label] of objects) counts.set(label, (counts.get(label) ?? 0) + 1);
  return [...counts].map(([label, count]) => `${count} × ${label}`).join(" + ") || "nothing";
}

function card(edit) {
  const figure = (name, value, digits) => value !== null && `${name} ${value.toFixed(digits)}`;
  const scores = [
    edit.found_count !== null && `wanted ${tally(edit.target_objects)}, found ${tally(edit.found_objects)}`,
    figure("AP", edit.ap && 100 * edit.ap, 0),
    figure("reward", edit.image_reward, 2),
    figure("CLIP", edit.clip_score, 2),
    figure("kept dB", edit.kept_psnr, 0),
    edit.attempts > 1 && `${edit.attempts} attempts`,
  ];
  const aside = (parts) => html("p", { class: "aside" }, parts.filter(Boolean).join(" · "));
  return html("article", {},
    html("div", { class: "pair" },
      frame(edit.source, "source"),
      frame(edit.output, "result", boxes(edit.target_objects, "target"), boxes(edit.found_objects, "found"))),
    html("p", {}, html("span", { class: edit.verdict === "success" ? "verdict success" : "verdict" }, edit.verdict),
      html("b", {}, edit.instruction)),
    aside([edit.image, edit.caption, edit.method, edit.label !== "default" && edit.label, `seed ${edit.seed}`]),
    aside(scores),
    edit.disagreement && aside([edit.disagreement]),
    edit.error && html("p", { class: "error" }, edit.error));
}

function showPage(start) {
  first = start;
  const page = matches.slice(first, first + PAGE);
  byId("cards").replaceChildren(...page.map((edit) => {
    const element = card(edit);
    element.firstChild.addEventListener("click", () => {
      byId("zoom").replaceChildren(card(edit));
      byId("zoom").showModal();
    });
    return element;
  }));
  byId("range").textContent = page.length ? `${first + 1} to ${first + page.length} of ${matches.length}` : "No edit matches";
  byId("previous").disabled = first === 0;
  byId("next").disabled = first + PAGE >= matches.length;
}

function applyFilters() {
  const set = [...byId("filters").querySelectorAll("select")].filter((select) => select.selectedIndex > 0);
  const text = byId("search").value.trim().toLowerCase();
  matches = data.edits.filter((edit) =>
    set.every((select) => `${edit[select.name]}` === select.value) &&
    [edit.image, edit.caption, edit.instruction, edit.error].join("\n").toLowerCase().includes(text));
  if (byId("order").value === "best") matches.reverse();
  showPage(0);
}

for (const [name, title] of Object.entries(FILTERS)) {
  const values = [...new Set(data.edits.map((edit) => edit[name]))].filter((value) => value !== null).map(String);
  values.sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
  const options = values.map((value) => html("option", { value }, value));
  if (options.length > 1) byId("filters").append(html("label", {}, `${title} `, html("select", { name }, html("option", {}, "all"), options)));
}
for (const id of ["filters", "search", "order"]) byId(id).addEventListener("input", applyFilters);
for (const [id, step] of [["previous", -PAGE], ["next", PAGE]]) {
  byId(id).addEventListener("click", () => {
    showPage(first + step);
    byId("gallery").scrollIntoView();
  });
}
byId("zoom").addEventListener("click", () => byId("zoom").close());
applyFilters();
