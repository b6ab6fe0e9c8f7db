// What every page has: sorting, filtering and the tooltip. Users' text is only ever set as textContent.
const byId = (id) => document.getElementById(id);
const themed = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

function add(parent, tag, text = "", attributes = {}) {
  const child = parent.appendChild(document.createElementNS(parent.namespaceURI, tag));
  child.textContent = text;
  for (const [name, value] of Object.entries(attributes)) child.setAttribute(name, value);
  return child;
}

function showTip(text, event) {
  const tip = byId("tip");
  tip.hidden = !text;
  if (!text) return;
  tip.textContent = text;
  tip.style.left = "0";
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20))}px`;
  const below = event.clientY + 18;
  tip.style.top = `${below + tip.offsetHeight > innerHeight ? event.clientY - tip.offsetHeight - 10 : below}px`;
}

// Round numbers from `low` to `high`, about `count` of them.
function ticks(low, high, count) {
  const rough = Math.max(1, (high - low) / count), power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough), found = [];
  for (let tick = Math.ceil(low / step) * step; tick <= high; tick += step) found.push(tick);
  return found;
}

function sortBy(heading) {
  const sign = heading.ariaSort === "descending" ? 1 : -1, body = heading.closest("table").tBodies[0];
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const names = new Intl.Collator("en", { numeric: true });
  const keyed = [...body.rows].map((row) => ({ row, cell: row.cells[heading.cellIndex] }));
  keyed.sort(({ cell: a }, { cell: b }) =>
    sign * ("key" in a.dataset ? a.dataset.key - b.dataset.key : names.compare(a.textContent, b.textContent)));
  body.replaceChildren();
  for (const { row } of keyed) body.append(row);
}

for (const heading of document.querySelectorAll(".sortable th")) heading.onclick = () => sortBy(heading);
byId("filter")?.addEventListener("input", ({ target }) => {
  for (const row of byId("regions").tBodies[0].rows)
    row.hidden = !row.cells[0].textContent.toLowerCase().includes(target.value.toLowerCase());
});
