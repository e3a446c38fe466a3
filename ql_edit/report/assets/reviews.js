// Approving, rejecting and undoing. The page shows a review only once the store has it.

const undoable = [];
// Requests go one at a time, so that the store gets them in the order of the keys.
let saving = Promise.resolve();
let unsaved = 0;

function reviewButtons(edit) {
  const onclick = ({ currentTarget: { value } }) => {
    if (reviewOf(edit.row) === value) decide(edit.row, null);
    else if (viewer.open) decideAndGoOn(value);
    else decide(edit.row, value);
  };
  const button = (value, text) => html("button", { value, "data-row": edit.row, onclick }, `${text} `, html("kbd", {}, text[0]));
  return served && edit.verdict !== "failed" && html("span", { class: "decide" }, button("approved", "Approve"), button("rejected", "Reject"));
}

function showReviews() {
  for (const article of all("article")) article.dataset.review = reviewOf(article.dataset.row);
  for (const button of all(".decide button")) button.ariaPressed = reviewOf(button.dataset.row) === button.value;
  for (const button of all(".undo")) button.disabled = !undoable.length;
}

function showTally() {
  const counts = new Map([...Object.keys(data.verdicts), "approved", "rejected"].map((name) => [name, 0]));
  for (let row = 0; row < data.index.size; row++) {
    for (const name of [cell("verdict", row), reviewOf(row)]) if (counts.has(name)) counts.set(name, counts.get(name) + 1);
  }
  byId("tally").textContent = [...counts].filter(([, count]) => count).map(([name, count]) => `${whole(count)} ${name}`.replaceAll(" ", "\u00a0")).join(" · ");
}

function inTurn(change) {
  unsaved++;
  saving = saving.then(change).catch((error) => notify(`That review was not stored. ${error.message}`)).finally(() => {
    unsaved--;
    showReviews();
    showTally();
  });
}

async function send(address, row, request) {
  const body = JSON.stringify({ edit_key: cell("edit_key", row), ...request });
  const answer = await ask(address, { method: "POST", headers: { "Content-Type": "application/json" }, body, keepalive: true });
  reviews.set(cell("edit_key", row), answer.review);
  summaryIsStale = true;
  byId("last").textContent = `${cell("image", row)}: ${reviewOf(row)}`;
  return answer;
}

function decide(row, review) {
  notify("");
  inTurn(async () => undoable.push({ row, id: (await send("review", row, { review })).review_id }));
}

function decideAndGoOn(review) {
  const row = currentRow();
  if (pageEdits.has(row) && cell("verdict", row) !== "failed") decide(row, review);
  moveBy(1);
}

function undo() {
  notify("");
  inTurn(async () => {
    if (!undoable.length) return;
    const { row, id } = undoable.at(-1);
    await send("undo", row, { review_id: id });
    undoable.pop();
    await goTo(matches.indexOf(row));
  });
}

function startReviews() {
  for (const button of all(".undo")) button.onclick = undo;
  addEventListener("beforeunload", (event) => unsaved > 1 && event.preventDefault());
  showTally();
}
