// What the browser keeps, so that a reload or a restart of the server loses nothing: uploads, and each visit's saved work.
// The names of the two kinds are in users' browsers, so they cannot change.
const LIMITS = { upload: { count: 10, bytes: 2e9 }, keepsake: { count: 50, bytes: 5e8 } };
const nameFor = (user) => (user ? `mlmoc ${user}` : "mlmoc");

const answer = (request) =>
  new Promise((resolve, reject) => Object.assign(request, { onsuccess: () => resolve(request.result), onerror: reject }));

// Where the browser allows no store, nothing is kept and nothing is found.
export function openStore(user, signedOut) {
  const database = (async () => {
    if (user) localStorage.mlmocUser = user;
    const opening = indexedDB.open(nameFor(user), 1);
    opening.onupgradeneeded = () => opening.result.createObjectStore("uploads");
    const opened = await answer(opening);
    opened.onversionchange = () => (opened.close(), signedOut());
    return opened;
  })();
  const entries = async () => (await database).transaction("uploads", "readwrite").objectStore("uploads");
  // The first release kept bare files.
  const entryOf = (value) => (value instanceof Blob ? { kind: "upload", blob: value, time: 0 } : value);

  async function get(key) {
    return entryOf(await answer((await entries()).get(key)))?.blob;
  }

  async function keep(kind, key, blob) {
    const all = await entries();
    all.put({ kind, blob, time: Date.now() }, key);
    const [keys, values] = await Promise.all([answer(all.getAllKeys()), answer(all.getAll())]);
    const ofKind = values.map((value, index) => ({ ...entryOf(value), key: keys[index] })).filter((e) => e.kind === kind);
    let bytes = 0;
    ofKind.sort((a, b) => b.time - a.time).forEach((entry, newer) => {
      bytes += entry.blob.size;
      if (newer >= LIMITS[kind].count || (newer > 0 && bytes > LIMITS[kind].bytes)) all.delete(entry.key);
    });
  }

  return { get: (key) => get(key).catch(console.warn), keep: (...what) => keep(...what).catch(console.warn) };
}

// The user's other tabs hear of this, and sign out too.
export async function forgetUser() {
  const user = localStorage.mlmocUser;
  sessionStorage.clear();
  if (user) await answer(indexedDB.deleteDatabase(nameFor(user)));
  delete localStorage.mlmocUser;
}
