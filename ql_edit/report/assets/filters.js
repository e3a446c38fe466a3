// What the page shows is written in its address, so it survives a reload, Back, and being sent to someone.

const FACETS = {
  verdict: "Verdict", review: "Review", kind: "Kind", method: "Method", label: "Settings", pack: "Pack",
  split: "Split", source_count: "Objects", image: "Picture", instruction: "Instruction",
};
const FILTERS = [...Object.keys(FACETS), "q"];
const LONGEST_MENU = 300;
const USUAL_BOXES = "fault target";

const address = () => new URLSearchParams(location.hash.slice(1));
const shownBoxes = () => address().get("boxes") ?? USUAL_BOXES;

// A change to null takes the name out. `step` makes it one that Back undoes.
function setAddress(changes, step) {
  const next = address();
  for (const [name, value] of Object.entries(changes)) value === null ? next.delete(name) : next.set(name, value);
  history[step ? "pushState" : "replaceState"](null, "", `#${next}`);
}

// A key is found by its start or by its file's path. Anything shorter would be found in some key by chance.
const namesKey = (word, key) => word.length > 5 && (key.startsWith(word) || word.includes(key));

const lowered = {};
function rowsWith(word) {
  const hits = new Uint8Array(data.index.size);
  for (const [name, { values, codes }] of Object.entries(columns)) {
    lowered[name] ??= values.map((value) => value.normalize().toLowerCase());
    const fits = lowered[name].map((text) => (name === "edit_key" ? namesKey(word, text) : text.includes(word)));
    if (name !== "source_count" && fits.some(Boolean)) codes.forEach((code, row) => (hits[row] |= fits[code]));
  }
  return hits;
}

function matchingRows() {
  const asked = address();
  let rows = Array.from({ length: data.index.size }, (_, row) => row);
  for (const name of Object.keys(FACETS).filter((name) => asked.has(name))) {
    const wanted = asked.get(name);
    rows = rows.filter((row) => (name === "review" ? reviewOf(row) : cell(name, row)) === wanted);
  }
  for (const [, phrase, word] of (asked.get("q") ?? "").normalize().toLowerCase().matchAll(/"([^"]+)"|([^\s"]+)/g)) {
    const hits = rowsWith(phrase ?? word);
    rows = rows.filter((row) => hits[row]);
  }
  return asked.get("order") === "best" ? rows.reverse() : rows;
}

function choices(name) {
  if (name === "review") return served || reviews.size ? ["not reviewed", "approved", "rejected"] : [];
  const { values } = columns[name];
  if (values.length < 2 || values.length > LONGEST_MENU) return [];
  return values.toSorted(new Intl.Collator("en", { numeric: true }).compare);
}

function showFilters() {
  const asked = address();
  for (const select of all("#facets select")) {
    const chosen = asked.get(select.name);
    const values = [...new Set([...choices(select.name), ...(chosen === null ? [] : [chosen])])];
    replace(select, html("option", { value: "" }, `${FACETS[select.name]}: all`), values.map((value) => html("option", { value }, value)));
    select.value = chosen ?? "";
    select.hidden = !values.length;
    select.classList.toggle("set", chosen !== null);
  }
  // Writing the same text would break off a word that an input method is composing.
  const words = asked.get("q") ?? "";
  if (byId("search").value !== words) byId("search").value = words;
  byId("order").value = asked.get("order") === "best" ? "best" : "";
  byId("clear").hidden = !FILTERS.some((name) => asked.has(name));
}

function showBoxes() {
  document.body.dataset.boxes = shownBoxes();
  for (const box of all(".layers input")) box.checked = shownBoxes().split(" ").includes(box.name);
}

function setBoxes(names) {
  setAddress({ boxes: names === USUAL_BOXES ? null : names });
  showBoxes();
}

let hiddenBoxes = USUAL_BOXES;
function toggleBoxes() {
  if (shownBoxes()) hiddenBoxes = shownBoxes();
  setBoxes(shownBoxes() ? "" : hiddenBoxes);
}

function filterBy(changes, step = true) {
  setAddress({ ...changes, page: null, edit: null }, step);
  showAddress();
  byId("gallery").scrollIntoView();
}

function startFilters() {
  replace(byId("facets"), Object.entries(FACETS).map(([name, title]) =>
    html("select", { name, "aria-label": title, onchange: ({ target }) => filterBy({ [name]: target.value || null }) })));
  byId("order").onchange = ({ target }) => filterBy({ order: target.value || null });
  byId("clear").onclick = () => filterBy(Object.fromEntries(FILTERS.map((name) => [name, null])));
  // One step of the history for a search, not one for each letter. Browsers also limit how often it may be written.
  let typing;
  byId("search").oninput = ({ target }) => {
    clearTimeout(typing);
    typing = setTimeout(() => filterBy({ q: target.value || null }, !address().has("q")), 150);
  };
  // After a choice with the mouse, the keys are for the gallery again.
  let pointing = false;
  byId("filters").onpointerdown = byId("filters").onkeydown = ({ type }) => void (pointing = type === "pointerdown");
  byId("filters").onchange = ({ target }) => pointing && target.blur();
  for (const layers of all(".layers")) {
    layers.onchange = () => setBoxes([...layers.querySelectorAll(":checked")].map((box) => box.name).join(" "));
  }
}
