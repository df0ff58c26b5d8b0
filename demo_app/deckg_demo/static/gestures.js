const STEP = 60; // pixels for an arrow key
const ARROWS = { ArrowLeft: [-STEP, 0], ArrowRight: [STEP, 0], ArrowUp: [0, -STEP], ArrowDown: [0, STEP] };
const ZOOMS = { "+": 1.5, "=": 1.5, "-": 1 / 1.5 };
const SLIP = 6; // pixels that a tap may move

/** Drag, pinch, wheel and keys for a PlaceMap. `choose` gets the place that is tapped, or null. */
export function steer(map, choose) {
  const { canvas } = map;
  const pointers = new Map();
  let moved = 0;
  const where = (event) => [event.offsetX - canvas.clientWidth / 2, event.offsetY - canvas.clientHeight / 2];
  const apart = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

  canvas.addEventListener("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    moved = pointers.size ? Infinity : 0;
    pointers.set(event.pointerId, where(event));
  });
  canvas.addEventListener("pointermove", (event) => {
    const [from, to] = [pointers.get(event.pointerId), where(event)];
    if (!from) return;
    const other = [...pointers.values()].find((point) => point !== from);
    if (other) map.zoom((apart(to, other) + 1) / (apart(from, other) + 1), other);
    else map.pan(from[0] - to[0], from[1] - to[1]);
    moved += apart(from, to);
    pointers.set(event.pointerId, to);
  });
  canvas.addEventListener("pointerup", (event) => {
    if (pointers.delete(event.pointerId) && moved < SLIP) choose(map.placeAt(where(event), 14));
  });
  canvas.addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));
  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    map.zoom(2 ** (-event.deltaY / (event.deltaMode ? 10 : 300)), where(event));
  }, { passive: false });
  canvas.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in ARROWS) map.pan(...ARROWS[event.key]);
    else if (event.key in ZOOMS) map.zoom(ZOOMS[event.key]);
    else if (event.key === "Enter") choose(map.placeAt([0, 0], STEP));
    else return;
    event.preventDefault();
  });
}
