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

  // A box for numbers, as in a table's filter, would drop a decimal comma and so read 12,5 as 125.
  addEventListener("beforeinput", (event) => {
    if (targetOf(event).type !== "number" || !event.data?.includes(",")) return;
    event.preventDefault();
    document.execCommand("insertText", false, event.data.replaceAll(",", ".")); // such a box has no setRangeText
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
  // So would a menu take the next arrow or letter, after a choice with the mouse.
  let clicked;
  addEventListener("pointerdown", (event) => (clicked = targetOf(event)), true);
  addEventListener("input", (event) => targetOf(event) === clicked && clicked.matches("select") && clicked.blur());
}
