// The keys, and starting the page.

const cardsAcross = () => getComputedStyle(byId("cards")).gridTemplateColumns.split(" ").length;

function actionFor({ key, target, repeat, ctrlKey, metaKey, altKey, shiftKey }) {
  if (target.matches("#search")) return key === "Enter" && (() => target.blur());
  if (target.matches("select") || altKey) return null;
  if (ctrlKey || metaKey) return key === "z" && !shiftKey && served && undo;
  const anywhere = { arrowleft: () => moveBy(-1), arrowright: () => moveBy(1), b: toggleBoxes };
  // A key that is held down must not review edits that nobody has seen.
  const reviewing = served && !repeat && {
    a: () => decideAndGoOn("approved"), r: () => decideAndGoOn("rejected"), u: undo,
  };
  const enlarged = viewer.open && {
    " ": !target.matches("button, input") && (() => flip()), f: () => flip(),
    "+": () => zoomBy(1.5), "=": () => zoomBy(1.5), "-": () => zoomBy(1 / 1.5), 0: () => zoomBy(0),
  };
  const onCard = target.matches("article") && {
    enter: () => openViewer(focusedRow()), arrowup: () => moveBy(-cardsAcross()), arrowdown: () => moveBy(cardsAcross()),
  };
  return { "/": () => byId("search").focus(), ...anywhere, ...reviewing, ...enlarged, ...onCard }[key.toLowerCase()];
}

addEventListener("keydown", (event) => {
  const action = actionFor(event);
  if (!action) return;
  event.preventDefault();
  action();
});
addEventListener("popstate", showAddress);
// The address holds the filters, so these links must not replace it.
for (const link of all("nav a")) {
  link.onclick = (event) => {
    event.preventDefault();
    document.querySelector(link.hash).scrollIntoView();
  };
}

startFilters();
startGallery();
startViewer();
startReviews();
Promise.all([showAddress(), startSummary()]).then(() => {
  if ([...FILTERS, "page", "order"].some((name) => address().has(name))) byId("gallery").scrollIntoView();
});
