// Send a chosen or dropped file to the server, with progress. The browser keeps the last few, to survive a reload.
const { uploadUrl, maxUploadBytes } = document.body.dataset;
const meter = document.querySelector("#upload");
const KEPT_FILES = 3;

export function upload(file, part, refuse) {
  if (file.size > maxUploadBytes) {
    const limit = `${maxUploadBytes / 1e6} MB`;
    return refuse(`Cannot use ${file.name}. It is larger than ${limit}, the limit for an upload. Open it with mlmoc serve FILE.`);
  }
  // Keys sort by age.
  const key = Date.now().toString(36) + crypto.getRandomValues(new Uint32Array(1))[0].toString(36);
  if (part === "files" && !/\.toml$/i.test(file.name)) keep(key, file).catch(console.warn);
  send(file, part, key, refuse);
}

export async function uploadAgain(key, refuse) {
  const file = await store().then((files) => answer(files.get(key))).catch(console.warn);
  if (file) return send(file, "files", key, refuse);
  const name = new URLSearchParams(location.hash.slice(1)).get("file");
  refuse(`The link is to the file ${name}, which this browser does not hold. Open it here, and its settings apply.`);
}

function send(file, part, key, refuse) {
  const request = new XMLHttpRequest();
  const progress = meter.querySelector("progress");
  request.upload.onprogress = ({ loaded, total }) => (progress.value = loaded / total);
  request.onloadend = () => {
    meter.hidden = true;
    const why = request.status === 507 ? "The server is short of memory." : "Is mlmoc running, with memory to spare?";
    if (request.status !== 200) refuse(`The upload of ${file.name} failed. ${why}`);
  };
  progress.value = 0;
  meter.hidden = false;
  request.open("POST", `${uploadUrl}${part}?${new URLSearchParams({ name: file.name, key })}`);
  request.send(file);
}

const answer = (request) =>
  new Promise((resolve, reject) => Object.assign(request, { onsuccess: () => resolve(request.result), onerror: reject }));

async function store() {
  const opening = indexedDB.open("mlmoc", 1);
  opening.onupgradeneeded = () => opening.result.createObjectStore("uploads");
  return (await answer(opening)).transaction("uploads", "readwrite").objectStore("uploads");
}

async function keep(key, file) {
  const files = await store();
  files.put(file, key);
  for (const old of (await answer(files.getAllKeys())).slice(0, -KEPT_FILES)) files.delete(old);
}

export function acceptDrops(take) {
  const show = (on) => document.body.classList.toggle("dropping", on);
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    show(true);
  });
  addEventListener("dragleave", (event) => event.relatedTarget || show(false));
  addEventListener("drop", (event) => {
    show(false);
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    take(event.dataTransfer.files[0]);
  });
}
