// The page outside the plots: it shows the HTML that the server sends for each part, and reports what the user does.
import { morph } from "./morph.js";
import { showTable } from "./table.js";
import { acceptDrops, upload, uploadAgain } from "./upload.js";

const all = (selector) => [...document.querySelectorAll(selector)];
const partOf = (element) => element.dataset.to ?? element.closest("[data-part]").dataset.part;
const latest = {};
const cameWithoutLink = !location.hash;

export function connect(send, points) {
  const report = (more = {}) => {
    const shown = all("[data-part]").filter((part) => !part.closest("details:not([open]), [hidden]"));
    const dark = document.documentElement.dataset.theme === "dark";
    send({ shown: shown.map((part) => part.dataset.part), dark, ...more });
  };
  const act = (element, values = {}) => {
    const { action, name } = element.dataset;
    send({ part: partOf(element), action, values: name === undefined ? values : { name, ...values } });
  };
  const refuse = (reason) => send({ part: "files", action: "refuse", values: { reason } });

  addEventListener("click", ({ target }) => {
    const button = target.closest("button, circle");
    if (button?.dataset.action) {
      act(button);
      button.closest("[popover]")?.hidePopover();
    } else if (button?.dataset.tab) showTab(button.dataset.tab, report);
    else if (button?.id === "theme") switchTheme(report);
  });
  addEventListener("input", ({ target }) => {
    if (target.type !== "range") return;
    target.closest(".control").querySelector("[type=number]").value = target.value;
    act(target, { value: target.valueAsNumber });
  });
  addEventListener("change", ({ target }) => {
    if (target.type === "file" && target.files.length) {
      upload(target.files[0], partOf(target), refuse);
      target.value = "";
    } else if (target.dataset.action && target.type !== "range") act(target, { value: valueOf(target) });
  });
  addEventListener("submit", (event) => {
    event.preventDefault();
    event.target.querySelector("[popover]")?.hidePopover();
    act(event.target, Object.fromEntries(new FormData(event.target)));
  });
  // A value that the server refused goes back to the one in use.
  addEventListener("focusout", ({ target }) => {
    const part = target.type === "number" && target.closest("[data-part]");
    if (part) setTimeout(() => morph(part, latest[part.dataset.part]), 500);
  });
  addEventListener("toggle", () => report(), true);
  acceptDrops((file) => upload(file, "files", refuse));
  showTable(points, document.querySelector("#table"));
  addEventListener("hashchange", () => location.reload());
  Bokeh.documents[0].on_event("connection_lost", reloadWhenBack);
  report({ link: location.hash.slice(1) });
  return (message) => receive(message, refuse);
}

// The address holds the settings and the browser holds the upload, so a reload loses nothing.
function reloadWhenBack() {
  document.querySelector("#offline").hidden = false;
  setInterval(() => fetch("health").then(({ ok }) => ok && location.reload(), () => {}), 1500);
}

function receive({ parts, downloads, link, wanted }, refuse) {
  if (link) history.replaceState(null, "", `#${link}`);
  if (wanted) uploadAgain(wanted, refuse);
  for (const [name, html] of Object.entries(parts)) {
    morph(document.querySelector(`[data-part="${name}"]`), (latest[name] = html));
  }
  for (const { name, url } of downloads) Object.assign(document.createElement("a"), { href: url, download: name }).click();
  if (cameWithoutLink && parts.batch) document.querySelector("#catalogue")?.showPopover();
}

function valueOf(input) {
  if (input.type === "checkbox") return input.checked;
  if (input.type !== "number") return input.value;
  return input.value === "" ? null : input.valueAsNumber;
}

function showTab(name, report) {
  for (const tab of all("[role=tab]")) tab.ariaSelected = tab.dataset.tab === name;
  for (const panel of all("[role=tabpanel]")) panel.hidden = panel.id !== `tab-${name}`;
  report();
}

function switchTheme(report) {
  const { dataset } = document.documentElement;
  localStorage.mlmocTheme = dataset.theme = dataset.theme === "dark" ? "light" : "dark";
  report();
}
