// Send a chosen or dropped file to the server, with progress.
const { uploadUrl, maxUploadBytes } = document.body.dataset;
const meter = document.querySelector("#upload");

export function upload(file, part, refuse) {
  if (file.size > maxUploadBytes) {
    const limit = `${maxUploadBytes / 1e6} MB`;
    return refuse(`Cannot use ${file.name}. It is larger than ${limit}, the limit for an upload. Open it with mlmoc serve FILE.`);
  }
  const request = new XMLHttpRequest();
  request.upload.onprogress = ({ loaded, total }) => (meter.querySelector("progress").value = loaded / total);
  request.onloadend = () => {
    meter.hidden = true;
    if (request.status !== 200) refuse(`The upload of ${file.name} failed. Is it a file, and is mlmoc still running?`);
  };
  meter.querySelector("progress").value = 0;
  meter.hidden = false;
  request.open("POST", `${uploadUrl}${part}?${new URLSearchParams({ name: file.name })}`);
  request.send(file);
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
