// Change an element's content in place, so that focus, a drag and scroll positions survive.
export function morph(element, html) {
  const fresh = document.createElement("template");
  fresh.innerHTML = html;
  morphChildren(element, fresh.content);
}

function morphChildren(old, fresh) {
  const wanted = [...fresh.childNodes];
  wanted.forEach((node, index) => {
    const current = old.childNodes[index];
    if (!current) old.append(node);
    else if (current.nodeName !== node.nodeName || current.id !== node.id) current.replaceWith(node);
    else if (node.nodeType !== Node.ELEMENT_NODE) current.nodeValue = node.nodeValue;
    else morphElement(current, node);
  });
  while (old.childNodes.length > wanted.length) old.lastChild.remove();
}

function morphElement(old, fresh) {
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && name !== "open") old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  const { value, checked } = fresh;
  morphChildren(old, fresh);
  // What the user is dragging or typing is ahead of the server.
  const inUse = old.closest(".control, form")?.querySelector("input:focus:not([type=checkbox])");
  if (old.matches("input:not([type=file]), select") && !inUse && !old.form) Object.assign(old, { value, checked });
}
