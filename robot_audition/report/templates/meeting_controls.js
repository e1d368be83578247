// Buttons, keys, and pointer gestures.
const DRAG_THRESHOLD_PX = 5, SEEK_STEP_S = 5, ERROR_CONTEXT_S = 5;
const REPEAT_WINDOW_S = 2; // playback after a jump within which Previous goes further back
const turnStarts = speakers.flatMap(({ turns }) => turns.map(([start]) => start)).sort((a, b) => a - b);
let lastJumpTime = -Infinity;

function jumpToTurn(start) {
  seekTo(start);
  lastJumpTime = start;
}

function jumpToPreviousTurn() {
  const elapsedS = player.time - lastJumpTime;
  const limit = elapsedS > -0.01 && elapsedS < REPEAT_WINDOW_S ? lastJumpTime : player.time - 0.5;
  jumpToTurn(turnStarts.findLast((start) => start < limit) ?? 0);
}

function selectMap(id) {
  display.drawMap = id === "floor-plan" ? drawFloorPlan : drawTopView;
  for (const button of getElement("map-tabs").children) button.ariaPressed = button.id === id;
  requestFrame();
}

const actions = {
  "play": () => setPlaying(!player.isPlaying),
  "previous": jumpToPreviousTurn,
  "next": () => jumpToTurn(turnStarts.find((start) => start > player.time + 0.01) ?? player.time),
  "zoom-in": () => zoomView(2),
  "zoom-out": () => zoomView(0.5),
  "zoom-all": () => setView(0, data.duration),
  "floor-plan": () => selectMap("floor-plan"),
  "top-view": () => selectMap("top-view"),
};
for (const [id, action] of Object.entries(actions)) getElement(id)?.addEventListener("click", action);
if (floorPlan) selectMap(floorPlan.path.length > 1 ? "floor-plan" : "top-view");

const keyActions = new Map(Object.entries({
  " ": actions["play"], "p": actions["previous"], "n": actions["next"], "0": actions["zoom-all"],
  "+": actions["zoom-in"], "=": actions["zoom-in"], "-": actions["zoom-out"],
  "arrowleft": () => seekTo(player.time - SEEK_STEP_S), "arrowright": () => seekTo(player.time + SEEK_STEP_S),
}));
addEventListener("keydown", (event) => {
  const action = keyActions.get(event.key.toLowerCase());
  const activatesButton = event.key === " " && event.target.matches("button");
  if (event.ctrlKey || event.metaKey || event.altKey || activatesButton || !action) return;
  event.preventDefault();
  action();
});
// A button keeps the focus, and so the space bar, only if the keyboard activated it.
addEventListener("click", (event) => { if (event.detail) event.target.closest("button")?.blur(); });

for (const button of document.querySelectorAll(".jumps button")) {
  button.addEventListener("click", () => {
    const start = Number(button.dataset.start), end = Number(button.dataset.end);
    setView(start - ERROR_CONTEXT_S, end - start + 2 * ERROR_CONTEXT_S);
    seekTo(start);
    getElement("timeline").scrollIntoView({ block: "center" });
  });
}

for (const list of document.querySelectorAll(".playlist")) {
  list.addEventListener("click", (event) => {
    const item = event.target.closest("[data-start]");
    if (!item || !(event.target.closest("a") || getSelection().isCollapsed)) return;
    event.preventDefault();
    seekTo(Number(item.dataset.start));
    setPlaying(true);
  });
}

const timeline = getElement("timeline");
const getAxisFraction = (event) => (event.clientX - timeline.getBoundingClientRect().left - view.plotLeft) / view.plotWidth;
const getPointerTime = (event) => view.start + clamp(getAxisFraction(event), 0, 1) * view.span;

// Calls `onTap(event)`, or `onDrag(event, previous, otherPointer)` for each horizontal movement.
// A vertical touch movement calls neither, since the browser takes it to scroll the page.
function addGestureHandlers(canvas, onTap, onDrag) {
  const pointers = new Map();
  let isDragging = false;
  canvas.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, event);
    isDragging = pointers.size > 1;
  });
  canvas.addEventListener("pointermove", (event) => {
    const previous = pointers.get(event.pointerId);
    if (!previous) return;
    const minDistance = Math.max(DRAG_THRESHOLD_PX, event.pointerType === "mouse" ? 0 : Math.abs(event.clientY - previous.clientY));
    if (!(isDragging ||= Math.abs(event.clientX - previous.clientX) > minDistance)) return;
    onDrag(event, previous, [...pointers.values()].find((pointer) => pointer !== previous));
    pointers.set(event.pointerId, event);
  });
  canvas.addEventListener("pointerup", (event) => {
    if (pointers.delete(event.pointerId) && !isDragging && getAxisFraction(event) >= 0) onTap(event);
  });
  canvas.addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));
}

function panOrPinchTimeline(event, previous, otherPointer) {
  const getSeparation = (pointer) => Math.max(Math.abs(pointer.clientX - otherPointer.clientX), 20);
  if (otherPointer) zoomView(getSeparation(event) / getSeparation(previous), getPointerTime(otherPointer));
  else setView(view.start - (getAxisFraction(event) - getAxisFraction(previous)) * view.span, view.span);
}

function seekOverview(event) {
  seekTo(getAxisFraction(event) * data.duration);
  setView(player.time - view.span / 2, view.span);
}

addGestureHandlers(timeline, (event) => seekTo(getPointerTime(event)), panOrPinchTimeline);
addGestureHandlers(getElement("overview"), seekOverview, seekOverview);
timeline.addEventListener("wheel", (event) => {
  if (event.ctrlKey) zoomView(Math.exp(-clamp(event.deltaY, -40, 40) / 100), getPointerTime(event));
  else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
    setView(view.start + event.deltaX / view.plotWidth * view.span, view.span);
  } else return; // vertical scrolling moves the page
  event.preventDefault();
}, { passive: false });
