// The gallery. Only one page of cards is ever in the document, however many edits there are.

const PAGE = 48;
// The rows that met the filters when they were set. A review leaves its edit in place, so that it can be undone.
let matches = [];
let page = 0;
let pageRows = "";
let pageShown = Promise.resolve();
let pageEdits = new Map();

const cardOf = (row) => document.querySelector(`article[data-row="${row}"]`);
const focusedRow = () => Number(document.activeElement.closest("article")?.dataset.row ?? NaN);

function showPage(number) {
  page = clamp(number, 0, Math.max(Math.ceil(matches.length / PAGE) - 1, 0));
  const first = page * PAGE;
  const rows = matches.slice(first, first + PAGE);
  if (`${rows}` !== pageRows || !rows.length) {
    pageRows = `${rows}`;
    pageShown = showCards(rows).catch((error) => {
      pageRows = "";
      notify(error.message);
    });
  }
  byId("range").textContent = rows.length ? `${whole(first + 1)} to ${whole(first + rows.length)} of ${whole(matches.length)}` : "0 of 0";
  byId("previous").disabled = page === 0;
  byId("next").disabled = byId("more").hidden = first + PAGE >= matches.length;
  return pageShown;
}

async function showCards(rows) {
  const edits = rows.length ? await source.edits(rows) : [];
  if (`${rows}` !== pageRows) return;
  pageEdits = new Map(edits.map((edit, n) => [rows[n], { ...edit, row: rows[n] }]));
  replace(byId("cards"), [...pageEdits.values()].map(card), !rows.length && html("p", { class: "aside" }, "No edit matches."));
  showReviews();
}

function turnPage(number) {
  setAddress({ page: number ? number + 1 : null }, true);
  showPage(number);
  byId("gallery").scrollIntoView();
}

// Brings an edit before the user: in the large view if that is open, or else as the card with the focus.
let latestMove = 0;
async function goTo(position, enlarge = viewer.open) {
  if (!(position in matches)) return;
  const [row, number, move] = [matches[position], Math.floor(position / PAGE), ++latestMove];
  if (number !== page || enlarge) setAddress({ page: number ? number + 1 : null, edit: enlarge ? nameOf(row) : null });
  await showPage(number);
  if (move !== latestMove || !pageEdits.has(row)) return;
  if (enlarge) return showEdit(pageEdits.get(row), position);
  cardOf(row).focus({ preventScroll: true });
  cardOf(row).scrollIntoView({ block: "nearest" });
}

const currentRow = () => (viewer.open ? viewed.row : focusedRow());
const nameOf = (row) => cell("edit_key", row) ?? `row-${row}`;

function moveBy(steps) {
  const position = matches.indexOf(currentRow());
  goTo(position < 0 ? page * PAGE : position + steps);
}

function showAddress() {
  const asked = address();
  showFilters();
  showBoxes();
  matches = matchingRows();
  const name = asked.get("edit");
  const position = name === null ? -1 : matches.findIndex((row) => nameOf(row) === name);
  if (position >= 0) return goTo(position, true);
  latestMove++;
  viewer.close();
  return showPage((parseInt(asked.get("page")) || 1) - 1);
}

function startGallery() {
  byId("previous").onclick = () => turnPage(page - 1);
  byId("next").onclick = byId("more").onclick = () => turnPage(page + 1);
}
