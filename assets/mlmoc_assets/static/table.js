// The star table: the members or, after a pick in a view, the picked stars. Only the rows in sight exist.
// Bokeh's own table redraws before the plots do, which added 40 ms to every slider step.
const ROW_PX = 22;
const FIRST_MEMBER_MARK = 2;

export function showTable(points, box) {
  const body = box.querySelector("tbody");
  const headings = [...box.querySelectorAll("th")];
  let sort = { column: "probability", sign: -1 };
  let listed = [];
  let picked = new Set();
  let ownClick = false;
  let listedFrom;
  let timer;

  function list() {
    const { mark, ra, [sort.column]: key } = points.data;
    // A pick is kept as RAs, which still name the same stars after a rerun has reordered the rows.
    listed = [...mark.keys()].filter((i) => (picked.size ? picked.has(ra[i]) : mark[i] >= FIRST_MEMBER_MARK));
    const order = sort.column === "source_id" ? (a, b) => a.length - b.length || (a > b) - (a < b) : (a, b) => a - b;
    listed.sort((i, j) => Number.isNaN(key[i]) - Number.isNaN(key[j]) || sort.sign * order(key[i], key[j]));
    for (const heading of headings) {
      heading.ariaSort = heading.dataset.column !== sort.column ? null : sort.sign > 0 ? "ascending" : "descending";
    }
    listedFrom = ra;
    box.dataset.count = listed.length;
    draw();
  }

  function draw() {
    if (listedFrom !== points.data.ra) return; // the rows have changed, and `list` is on its way
    const selected = new Set(points.selected.indices);
    const fitting = Math.ceil(box.clientHeight / ROW_PX) + 2;
    const first = Math.max(0, Math.min(Math.floor(box.scrollTop / ROW_PX), listed.length - fitting));
    const rows = listed.slice(first, first + fitting).map((index) => row(index, selected.has(index)));
    body.replaceChildren(spacer(first), ...rows, spacer(listed.length - first - rows.length));
  }

  function row(index, isSelected) {
    const element = Object.assign(document.createElement("tr"), { ariaSelected: isSelected });
    element.dataset.index = index;
    for (const { dataset } of headings) {
      const value = points.data[dataset.column][index];
      element.insertCell().textContent = Number.isNaN(value) ? "" : (value.toFixed?.(dataset.digits) ?? value);
      if (dataset.column === "source_id") simbadCell(element.insertCell(), index);
    }
    return element;
  }

  function simbadCell(cell, index) {
    const place = { Coord: `${points.data.ra[index]} ${points.data.dec[index]}`, Radius: 5, "Radius.unit": "arcsec" };
    const href = `https://simbad.cds.unistra.fr/simbad/sim-coo?${new URLSearchParams(place)}`;
    const link = { href, target: "_blank", rel: "noreferrer", textContent: "↗", title: "Look up in SIMBAD", tabIndex: -1 };
    cell.className = "simbad";
    cell.append(Object.assign(document.createElement("a"), link));
  }

  function spacer(rows) {
    const element = document.createElement("tr");
    element.style.height = `${rows * ROW_PX}px`;
    return element;
  }

  function select(indices) {
    ownClick = true;
    points.selected.indices = indices;
    ownClick = false;
  }

  function afterThePlots() {
    clearTimeout(timer);
    timer = setTimeout(list, 200);
  }

  points.selected.properties.indices.change.connect(() => {
    const { indices } = points.selected;
    const inList = indices.length === 1 && points.data.mark[indices[0]] >= FIRST_MEMBER_MARK;
    if (!ownClick) picked = new Set(inList ? [] : indices.map((i) => points.data.ra[i]));
    afterThePlots();
  });
  points.change.connect(afterThePlots);
  box.addEventListener("scroll", draw);
  new ResizeObserver(draw).observe(box);
  box.addEventListener("click", ({ target, ctrlKey, metaKey }) => {
    const { column, index } = target.closest("th, tr")?.dataset ?? {};
    if (column) {
      sort = { column, sign: column === sort.column ? -sort.sign : 1 };
      list();
    } else if (index) select([...new Set([...(ctrlKey || metaKey ? points.selected.indices : []), Number(index)])]);
  });
  box.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const place = listed.indexOf(points.selected.indices.at(-1)) + step;
    if (!(place in listed)) return;
    event.preventDefault();
    select([listed[place]]);
    box.scrollTop = Math.min(Math.max(box.scrollTop, (place + 3) * ROW_PX - box.clientHeight), place * ROW_PX);
  });
  list();
}
