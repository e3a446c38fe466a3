// The large view: zoom, a flip between before and after, and previous and next.

const viewer = byId("viewer");
const stage = byId("stage");
const SWIPE = 60;
let viewed = null;
// `zoom` is 1 where the picture fits the stage. `x` and `y` move its centre from the stage's, in pixels.
let view = { zoom: 1, x: 0, y: 0 };

function openViewer(row) {
  setAddress({}, true);
  goTo(matches.indexOf(row), true);
}

function showEdit(edit, position) {
  viewed = edit;
  view = { zoom: 1, x: 0, y: 0 };
  replace(stage, frame(edit, "source", true), frame(edit, "output", true));
  replace(byId("about"), about(edit));
  byId("place").textContent = `${whole(position + 1)} of ${whole(matches.length)}`;
  byId("back").disabled = position === 0;
  byId("forward").disabled = position === matches.length - 1;
  if (!viewer.open) viewer.showModal();
  stage.focus();
  flip(Boolean(edit.output || !edit.source));
  placeFrames();
  showReviews();
  const following = served && pageEdits.get(matches[position + 1]);
  for (const path of present([following?.output, following?.source])) new Image().src = source.picture(path, true);
}

function flip(after = stage.lastChild.hidden) {
  [stage.firstChild.hidden, stage.lastChild.hidden] = [after, !after];
  [byId("before").ariaPressed, byId("after").ariaPressed] = [!after, after];
}

const viewedSize = () => [viewed.width ?? 600, viewed.height ?? 400];
const fitScale = () => Math.min(stage.clientWidth / viewedSize()[0], stage.clientHeight / viewedSize()[1]);

function placeFrames() {
  const scale = fitScale() * view.zoom;
  const [width, height] = viewedSize().map((side) => side * scale);
  const [spareX, spareY] = [width - stage.clientWidth, height - stage.clientHeight].map((spare) => Math.max(spare / 2, 0));
  view.x = clamp(view.x, -spareX, spareX);
  view.y = clamp(view.y, -spareY, spareY);
  const [left, top] = [(stage.clientWidth - width) / 2 + view.x, (stage.clientHeight - height) / 2 + view.y];
  for (const { style } of stage.children) {
    Object.assign(style, { width: `${width}px`, height: `${height}px`, left: `${left}px`, top: `${top}px` });
  }
  stage.classList.toggle("zoomed", view.zoom > 1);
  stage.classList.toggle("pixels", view.zoom > 1 && scale >= 4);
  byId("fit").textContent = `${Math.round(100 * scale)}%`;
}

// What lies under `point` stays there.
function zoomBy(factor, point) {
  const area = stage.getBoundingClientRect();
  const [x, y] = point ? [point.x - area.x - area.width / 2, point.y - area.y - area.height / 2] : [0, 0];
  const zoom = clamp(view.zoom * factor, 1, Math.max(16 / fitScale(), 4));
  view = { zoom, x: x + ((view.x - x) * zoom) / view.zoom, y: y + ((view.y - y) * zoom) / view.zoom };
  placeFrames();
}

// Two fingers zoom. One drags a zoomed picture, swipes a whole one, and flips either with a tap.
function startGestures() {
  const pointers = new Map();
  const apart = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
  let start = null;
  stage.onpointerdown = ({ pointerId, button, x, y }) => {
    if (button) return;
    stage.setPointerCapture(pointerId);
    pointers.set(pointerId, { x, y });
    start = pointers.size === 1 ? { x, y } : null;
  };
  stage.onpointermove = ({ pointerId, x, y }) => {
    const last = pointers.get(pointerId);
    if (!last) return;
    const other = [...pointers.values()].find((point) => point !== last);
    pointers.set(pointerId, { x, y });
    view.x += (x - last.x) / pointers.size;
    view.y += (y - last.y) / pointers.size;
    zoomBy(other ? apart({ x, y }, other) / (apart(last, other) || 1) : 1, other && { x: (x + other.x) / 2, y: (y + other.y) / 2 });
  };
  stage.onpointerup = stage.onpointercancel = ({ pointerId, type, x, y }) => {
    if (!pointers.delete(pointerId) || !start || type === "pointercancel") return;
    if (apart(start, { x, y }) < 6) flip();
    else if (view.zoom === 1 && Math.abs(x - start.x) > Math.max(SWIPE, Math.abs(y - start.y))) moveBy(Math.sign(start.x - x));
  };
  stage.addEventListener("wheel", (event) => {
    event.preventDefault();
    zoomBy(Math.exp(-clamp(event.deltaY, -100, 100) / 300), event);
  }, { passive: false });
}

function closeViewer() {
  viewer.close();
  setAddress({ edit: null });
  goTo(matches.indexOf(viewed.row));
}

function startViewer() {
  const actions = {
    back: () => moveBy(-1), forward: () => moveBy(1), before: () => flip(false), after: () => flip(true),
    "zoom-in": () => zoomBy(1.5), "zoom-out": () => zoomBy(1 / 1.5), fit: () => zoomBy(0), close: closeViewer,
  };
  for (const [id, action] of Object.entries(actions)) byId(id).onclick = action;
  // After a click, Space must flip the picture and not press the button again.
  viewer.addEventListener("click", (event) => event.detail && event.target.closest("button, label") && setTimeout(() => stage.focus()));
  viewer.oncancel = closeViewer;
  new ResizeObserver(() => viewer.open && placeFrames()).observe(stage);
  startGestures();
}
