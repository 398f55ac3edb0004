// Only a click in the browser may open its file chooser. components/browser.js listens for this.
dispatchEvent(new CustomEvent("mlmoc-choose-file", { detail: lane }));
