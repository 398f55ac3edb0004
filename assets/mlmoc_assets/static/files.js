// Files that the user chooses or drops, and sending them over HTTP.
const PROGRESS_MS = 200;

export const newId = () => [...crypto.getRandomValues(new Uint32Array(3))].map((part) => part.toString(36)).join("");

// Resolves to the status, which is 0 if the request failed or was broken off.
export function post(url, blob, request = new XMLHttpRequest()) {
  return new Promise((resolve) => {
    request.onloadend = () => resolve(request.status);
    request.open("POST", url);
    request.send(blob);
  });
}

// The server hears of each step through `tell`, in order, and takes the bytes only if it still wants them.
export async function upload(file, lane, ticket, { url, maxBytes, tell, request }) {
  tell({ kind: "uploading", lane, ticket, name: file.name });
  const refuse = (reason) => tell({ kind: "refused", ticket, reason });
  if (file.size > maxBytes) {
    return refuse(`Cannot use ${file.name}. It is larger than ${maxBytes / 1e6} MB, the limit for an upload. Open it with mlmoc serve FILE.`);
  }
  let toldAt = performance.now();
  request.upload.onprogress = ({ loaded, total }) => {
    if (performance.now() - toldAt < PROGRESS_MS) return;
    toldAt = performance.now();
    tell({ kind: "progress", ticket, share: loaded / total });
  };
  const status = await post(url + ticket, file, request);
  const why = status === 507 ? "The server is short of memory." : "Is mlmoc running, with memory to spare?";
  status === 200 ? tell({ kind: "uploaded", ticket }) : refuse(`The upload of ${file.name} failed. ${why}`);
}

export function acceptFiles(take) {
  addEventListener("mlmoc-choose-file", ({ detail: lane }) => {
    const input = Object.assign(document.createElement("input"), { type: "file" });
    input.onchange = () => input.files.length && take(input.files[0], lane);
    input.click();
  });
  // A file that is dropped on the right-hand third of the page is joined to the open field.
  const zones = document.querySelector("#drop");
  const purposeOf = ({ clientX }) => (clientX > (2 / 3) * innerWidth && !document.documentElement.matches(".on-map") ? "join" : "open");
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    Object.assign(zones, { hidden: false, className: purposeOf(event) });
  });
  addEventListener("dragleave", (event) => event.relatedTarget || (zones.hidden = true));
  addEventListener("drop", (event) => {
    zones.hidden = true;
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    take(event.dataTransfer.files[0], purposeOf(event));
  });
}
