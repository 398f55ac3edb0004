const WHEEL_STEP_PX = 100;

export function render({ model }) {
  const box = Object.assign(document.createElement("div"), { tabIndex: 0, role: "group", ariaLabel: model.description });
  box.append(model.get_child("content"));
  // In the capturing phase, so that neither the content nor a notebook acts on the key as well.
  box.addEventListener("keydown", (event) => {
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    if (event.ctrlKey || event.metaKey || event.altKey || !model.keys.includes(key)) return;
    event.preventDefault();
    event.stopPropagation();
    model.send_msg(key);
  }, true);
  // The content may redraw the element that was clicked, and the focus would go with it.
  box.addEventListener("click", (event) => event.composedPath()[0].matches("input") || box.focus({ preventScroll: true }), true);
  let turnedPx = 0;
  box.addEventListener("wheel", (event) => {
    event.preventDefault();
    turnedPx += event.deltaY;
    if (Math.abs(turnedPx) < WHEEL_STEP_PX) return;
    model.send_msg(turnedPx > 0 ? "WheelDown" : "WheelUp");
    turnedPx = 0;
  }, { passive: false });
  new ResizeObserver(() => box.clientHeight && (model.size_px = [box.clientWidth, box.clientHeight])).observe(box);
  return box;
}
