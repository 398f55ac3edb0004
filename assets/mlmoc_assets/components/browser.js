// The browser's half of server/browser.py.
const load = (name) => import(new URL(`assets/${name}.js`, document.baseURI).href);
const RETRY_MS = 1500;

export async function render({ model }) {
  Bokeh.documents[0].on_event("connection_lost", () => {
    document.querySelector("#offline").hidden = false;
    setInterval(() => fetch("health").then(({ ok }) => ok && location.reload(), () => {}), RETRY_MS);
  });
  const [{ acceptFiles, newId, post, upload }, { openStore }, { hearKeys }] = await Promise.all(["files", "store", "keyboard"].map(load));
  const store = openStore(model.user, () => location.replace("logout"));
  const tell = (message) => model.send_msg(message);

  // Uploads. One is kept only once it has opened, so a refused file pushes none out of the store.
  const sent = new Map();
  function send(file, lane) {
    const [ticket, request] = [newId(), new XMLHttpRequest()];
    sent.set(ticket, { file, request });
    upload(file, lane, ticket, { url: model.upload_url, maxBytes: model.max_upload_bytes, tell, request });
  }
  acceptFiles(send);
  model.on("abandoned", () => model.abandoned.forEach((ticket) => sent.get(ticket)?.request.abort()));

  // History. Each entry is a visit to a field. Signing in makes a new entry, which the session's last visit then fills.
  let [arrivals, hasArrived] = [0, false];
  const tunings = JSON.parse(sessionStorage.mlmocTunings ?? "{}"); // the link to each tuned cluster of a map
  const link = () => location.hash.slice(1);
  async function arrive() {
    const number = ++arrivals;
    const last = JSON.parse(sessionStorage.mlmocLast ?? "{}");
    const visit = history.state?.visit ?? (number === 1 && last.link === link() ? last.visit : newId());
    history.replaceState({ visit }, "");
    const [savedWork, ticket] = [await store.get(visit), newId()];
    const kept = savedWork && (await post(model.upload_url + ticket, savedWork)) === 200 ? ticket : null;
    const dark = document.documentElement.dataset.theme === "dark";
    if (number === arrivals) tell({ kind: "arrived", link: link(), visit, kept, dark, number, tunings: hasArrived ? {} : tunings });
    hasArrived ||= number === arrivals;
  }
  addEventListener("popstate", arrive);
  model.on("address", () => {
    const { link, visit, after, uploads = {}, entry, tuning } = model.address;
    if (after !== arrivals) return; // it was sent before the server heard of the last Back or Forward
    history[visit === history.state?.visit ? "replaceState" : "pushState"]({ visit }, "", `#${link}`);
    sessionStorage.mlmocLast = JSON.stringify({ link, visit });
    if (entry) sessionStorage.mlmocTunings = JSON.stringify(Object.assign(tunings, { [entry]: tuning || undefined }));
    for (const [ticket, content] of Object.entries(uploads)) {
      if (sent.has(ticket)) store.keep("upload", content, sent.get(ticket).file);
      sent.delete(ticket);
    }
  });
  model.on("is_ready", () => document.documentElement.classList.remove("following"));
  model.on("wanted", async () => {
    const { key, after } = model.wanted;
    const file = await store.get(key);
    if (after === arrivals) file ? send(file, "open") : tell({ kind: "lacking" });
  });

  // Files from the server.
  const fetched = new Set();
  const news = (offers) => offers.filter(({ url }) => !fetched.has(url) && fetched.add(url));
  model.on("downloads", () => {
    for (const { name, url } of news(model.downloads)) Object.assign(document.createElement("a"), { href: url, download: name }).click();
  });
  let keeping = Promise.resolve();
  model.on("work_to_save", () => {
    for (const { visit, url } of news(model.work_to_save)) {
      const keep = async (reply) => reply.ok && store.keep("keepsake", visit, await reply.blob());
      keeping = keeping.then(() => fetch(url)).then(keep, console.warn);
    }
  });

  // The map, and the keys that step through its clusters.
  const showMap = () => document.documentElement.classList.toggle("on-map", model.is_on_map);
  model.on("is_on_map", showMap);
  showMap();
  hearKeys(() => model.keys, (key) => tell({ kind: "key", key }));

  const fadeCards = () => (document.querySelector("#pages").style.cssText = model.cards_behind.map((key) => `--updating-${key}: inline; --freshness-${key}: 0.35;`).join(""));
  model.on("cards_behind", fadeCards);
  fadeCards();

  model.on("dark", () => {
    const { dataset } = document.documentElement;
    const theme = model.dark ? "dark" : "light";
    if (theme !== dataset.theme) localStorage.mlmocTheme = dataset.theme = theme;
  });
  arrive();
}
