// One edit, as a card of the gallery and as the text beside the large view.

// On a card, more labels than this would hide the picture. The large view has them all.
const MANY_FAULTS = 4;
const MANY_OBJECTS = 7;

function box([label, x0, y0, x1, y1], ...kinds) {
  const style = { left: `${100 * x0}%`, top: `${100 * y0}%`, width: `${100 * (x1 - x0)}%`, height: `${100 * (y1 - y0)}%` };
  const edges = [y0 < 0.08 && "at-top", y1 > 0.92 && "at-bottom", x0 > 0.6 && "at-right"];
  return html("div", { class: present(["box", kinds, edges]).join(" "), style }, html("span", {}, label));
}

function boxesOn(edit, side) {
  const within = (objects, object) => objects.some((other) => `${other}` === `${object}`);
  const [before, after] = [edit.source_objects, edit.target_objects];
  const leaving = before.filter((object) => !within(after, object));
  if (side === "source") return leaving.map((object) => box(object, "target", "edited"));
  const faulty = edit.faults.map((fault) => fault.slice(1));
  const kept = after.length > MANY_OBJECTS && "many";
  return [
    after.length < before.length && leaving.map(([label, ...edges]) => box([`was ${label}`, ...edges], "target", "edited", "gone")),
    after.map((object) => box(object, "target", within(before, object) ? kept : "edited", within(faulty, object) && "faulty")),
    edit.found_objects.map((object) => box(object, "found")),
    edit.result_objects.map((object) => box(object, "result")),
    edit.faults.map(([fault, label, ...edges]) => box([`${fault} ${label}`, ...edges], "fault", fault)),
  ];
}

// `side` is "source" or "output".
function frame(edit, side, full) {
  const path = edit[side];
  const element = html("div", { class: edit.faults.length > MANY_FAULTS ? "frame crowded" : "frame", style: { "--ratio": edit.width / edit.height || 3 } });
  const absent = (reason) => {
    element.classList.add("absent");
    replace(element, reason || "The picture did not load.");
  };
  const onerror = async () => absent(await source.absence(path));
  const src = path && source.picture(path, full);
  const alt = side === "source" ? "before" : "after";
  if (src) replace(element, html("img", { loading: !full && "lazy", src, alt, draggable: "false", onerror }), boxesOn(edit, side));
  else if (path) onerror();
  else absent(side === "source" ? "No source" : "No result");
  return element;
}

function tallied(objects) {
  const counts = new Map();
  for (const [label] of objects) counts.set(label, (counts.get(label) ?? 0) + 1);
  return [...counts].map(([label, count]) => `${count} × ${label}`).join(" + ") || "nothing";
}

// Success is told by the verdict.
const scoresOf = (edit) => data.metrics
  .filter(({ column }) => column !== "success" && edit[column] != null)
  .map(({ column, title, share }) => [title, share ? `${Math.round(100 * edit[column])}%` : `${+edit[column].toPrecision(3)}`]);

const pictureLink = (edit) =>
  html("button", { class: "link", title: "Show only the edits of this picture", onclick: () => filterBy({ image: edit.image }) }, edit.image);

function headline(edit) {
  const review = reviewOf(edit.row);
  return [
    html("p", {},
      html("span", { class: "badge verdict", "data-is": edit.verdict, title: data.verdicts[edit.verdict] }, edit.verdict),
      !served && review !== "not reviewed" && html("span", { class: "badge review", "data-is": review }, review),
      html("b", {}, edit.instruction)),
    edit.cause && html("p", { class: edit.verdict === "not judged" ? "cause doubt" : "cause" }, edit.cause),
  ];
}

function card(edit) {
  const aside = (...parts) => present(parts).length > 0 && html("p", { class: "aside" }, present(parts).map((part, n) => [n && " · ", part]));
  return html("article", { tabindex: 0, "data-row": edit.row, "aria-label": `${edit.instruction}, ${edit.image}, ${edit.verdict}` },
    html("div", { class: "pair", onclick: () => openViewer(edit.row) }, frame(edit, "source"), frame(edit, "output")),
    headline(edit),
    aside(edit.reading && `Read as: ${edit.reading}`),
    aside(pictureLink(edit), edit.method, edit.label !== "default" && edit.label, `seed ${edit.seed}`,
      edit.meta.slice(0, 3).map(([name, value]) => `${name}: ${value}`)),
    aside(scoresOf(edit).map((pair) => pair.join(" "))),
    html("footer", { class: "bar" }, html("code", { class: "key", title: edit.output }, edit.edit_key), reviewButtons(edit)));
}

function about(edit) {
  const facts = [
    ["Read as", edit.reading],
    ["Picture", pictureLink(edit)],
    ["Caption", edit.caption],
    ["Source", edit.disagreement],
    ["Planned", edit.output && tallied(edit.target_objects)],
    ["The judge sees", edit.found_count != null && edit.judged !== false && tallied(edit.found_objects)],
    ["Judge", edit.self_judged && "also the detector that guided this edit"],
    ...scoresOf(edit),
    ["Kind", edit.kind],
    ["Method", present([edit.method, `seed ${edit.seed}`, edit.attempts > 1 && `${edit.attempts} attempts`]).join(", ")],
    ["Pack", edit.pack],
    ["Settings", edit.label],
    ["Split", edit.split],
    ...edit.meta,
    ["Size", edit.width && `${edit.width} × ${edit.height}`],
    ["Key", edit.edit_key && html("code", {}, edit.edit_key)],
    ["File", edit.output && html("code", {}, edit.output)],
    ["Made from", edit.location && html("code", {}, edit.location)],
  ];
  return [reviewButtons(edit), headline(edit),
    html("dl", {}, facts.map(([name, value]) => value && [html("dt", {}, name), html("dd", {}, value)]))];
}
