// The keys of the whole page. A box keeps the keys that are typed into it, until Enter or Escape leaves it.
const BOX = "input:not([type=checkbox]), textarea, select";
// A table's filter has no use for these, so they step through its rows.
const STEPS = ["ArrowDown", "ArrowUp"];

const targetOf = (event) => event.composedPath()[0];
const isBox = (target) => target.matches?.(BOX);
// What is typed into such a box takes effect on leaving it, so Escape must first take that back.
const waitsForEnter = (box) => box.getRootNode().host?.classList.contains("typed");

// `wanted` gives the keys that `pressed` is called with just now.
export function hearKeys(wanted, pressed) {
  const untyped = new WeakMap();
  addEventListener("beforeinput", (event) => {
    const box = targetOf(event);
    if (untyped.has(box)) return;
    untyped.set(box, box.value);
    // On the box itself, as its component's shadow root keeps this event from the window.
    box.addEventListener("blur", () => untyped.delete(box), { once: true });
  }, true);

  addEventListener("keydown", (event) => {
    const [key, target] = [event.key.length === 1 ? event.key.toLowerCase() : event.key, targetOf(event)];
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    if (isBox(target)) {
      if (key === "Escape" && waitsForEnter(target) && untyped.has(target)) target.value = untyped.get(target);
      if (key !== "Escape" && !(STEPS.includes(key) && target.closest(".tabulator"))) return;
      target.blur();
      event.stopPropagation();
    } else if (key === "Enter" && target.matches?.("button, a")) return;
    if (!wanted().includes(key)) return;
    event.preventDefault();
    pressed(key);
  }, true);
  // Panel's boxes act when Enter is released, and must have the focus until then.
  addEventListener("keyup", (event) => event.key === "Enter" && isBox(targetOf(event)) && targetOf(event).blur());
  // A button that the mouse has pressed would take the next Enter.
  addEventListener("click", (event) => event.detail && targetOf(event).closest?.("button")?.blur());
}
