// Sorting, filtering, scrolling by whole columns, and moving through the regions by keyboard.
const ARROW = 22;  // the least width of the cover that says that there are more columns

// Names go from A to Z first, and figures from the largest. A cell with no figure comes last either way.
function sortBy(heading) {
  const body = heading.closest("table").tBodies[0], names = new Intl.Collator("en", { numeric: true });
  const keyed = [...body.rows].map((row) => {
    const cell = row.cells[heading.cellIndex];
    return { row, key: "key" in cell.dataset ? parseFloat(cell.dataset.key) : cell.title || cell.textContent };
  });
  const byName = typeof keyed[0]?.key === "string";
  const sign = (heading.ariaSort ? heading.ariaSort === "descending" : byName) ? 1 : -1;
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  keyed.sort(({ key: a }, { key: b }) => (byName ? sign * names.compare(a, b) : isNaN(a) - isNaN(b) || sign * (a - b) || 0));
  body.replaceChildren();
  for (const { row } of keyed) body.append(row);
  heading.closest(".pane").scrollTop = 0;
}

// Lets a table scroll behind its first column. A column that is only partly in view is covered, lest +170 read as +17.
function makeScrollable(table) {
  const frame = document.createElement("div"), pane = add(frame, "div", "", { class: "pane" });
  frame.className = "frame";
  table.replaceWith(frame);
  pane.append(table);
  const [before, after] = ["‹", "›"].map((arrow) => add(frame, "div", arrow, { class: "cover", "aria-hidden": true }));
  const measure = () => {
    const origin = pane.getBoundingClientRect().left;
    const [names, ...columns] = [...table.rows[0].cells].map((cell) => cell.getBoundingClientRect())
      .map((box) => ({ left: box.left - origin, right: box.right - origin }));
    const goesOn = pane.scrollLeft + pane.clientWidth < pane.scrollWidth - 1, end = pane.clientWidth - (goesOn ? ARROW : 0);
    const whole = columns.filter((each) => each.left >= names.right - 1 && each.right <= end + 1);
    return { start: names.right, from: whole[0]?.left ?? names.right, to: whole.at(-1)?.right ?? end, goesOn };
  };
  const cover = () => {
    if (!table.rows.length) return;
    const { start, from, to, goesOn } = measure();
    before.hidden = !pane.scrollLeft;
    after.hidden = !goesOn;
    Object.assign(before.style, { left: `${start}px`, width: `${from - start}px`, height: `${pane.clientHeight}px` });
    Object.assign(after.style, { left: `${to}px`, width: `${pane.clientWidth - to}px`, height: `${pane.clientHeight}px` });
    pane.style.scrollPadding = `${table.rows[0].offsetHeight}px ${ARROW}px 0 ${start + ARROW}px`;
  };
  before.onclick = () => pane.scrollBy(measure().start + ARROW - pane.clientWidth, 0);
  after.onclick = () => pane.scrollBy(measure().to - measure().start - ARROW, 0);
  pane.onscroll = cover;
  const sizes = new ResizeObserver(cover);
  for (const each of [pane, table]) sizes.observe(each);
}

// A browser does not scroll to what has the focus if some of it is in view.
function reveal(element) {
  element.scrollIntoView({ block: "nearest", inline: "nearest" });
}

// The table's body is one stop for the Tab key. The arrows move within it, and Enter is a click.
function makeNavigable(table) {
  const shownRows = () => [...table.tBodies[0].rows].filter((row) => !row.hidden);
  const makeStop = (cell) => {
    table.querySelector("td[tabindex]")?.removeAttribute("tabindex");
    if (cell) cell.tabIndex = 0;
  };
  const move = (down, across) => ({ target }) => {
    const rows = shownRows(), { cells } = rows[clamp(rows.indexOf(target.parentNode) + down, 0, rows.length - 1)];
    const cell = cells[clamp(target.cellIndex + across, 0, cells.length - 1)];
    makeStop(cell);
    cell.focus({ preventScroll: true });
    reveal(cell);
    showTipAt(cell, cell.title === cell.textContent ? "" : cell.title);
  };
  const click = ({ target }) => target.click(), toTop = () => makeStop(shownRows()[0]?.cells[table.querySelector("th[aria-sort]")?.cellIndex ?? 0]);
  onKeys(table.tBodies[0], {
    ArrowUp: move(-1, 0), ArrowDown: move(1, 0), ArrowLeft: move(0, -1), ArrowRight: move(0, 1),
    PageUp: move(-10, 0), PageDown: move(10, 0), Home: move(-Infinity, 0), End: move(Infinity, 0), Enter: click, " ": click,
  });
  table.tBodies[0].addEventListener("click", ({ target }) => makeStop(target.closest("td")));
  table.tHead.addEventListener("click", toTop);
  byId("filter").addEventListener("input", ({ target }) => {
    for (const row of table.tBodies[0].rows) row.hidden = !row.cells[0].title.toLowerCase().includes(target.value.toLowerCase());
    toTop();
  });
  toTop();
}

for (const heading of document.querySelectorAll(".sortable th")) {
  const button = document.createElement("button");
  button.append(...heading.childNodes);
  button.onfocus = () => button.matches(":focus-visible") && reveal(heading);
  heading.append(button);
  heading.onclick = () => sortBy(heading);
}
for (const table of document.querySelectorAll("table:not(.listing)")) makeScrollable(table);
if (byId("regions")) makeNavigable(byId("regions"));
