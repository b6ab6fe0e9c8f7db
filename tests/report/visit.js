// Uses the page as a reader would, and leaves what it saw in the title.
const seen = { errors: [], cutOff: [] }, text = (id) => byId(id).textContent;
const until = async (ready) => { for (let tries = 0; tries < 1e5 && !ready(); tries++) await new Blob(["x"]).text(); };
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const boxOf = (element) => element.getBoundingClientRect();
const shownNames = () => all("#regions tbody tr:not([hidden])").map((row) => row.cells[0].textContent);
const press = (key) => document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
const enter = (id, value, event = "input") => Object.assign(byId(id), { value }).dispatchEvent(new Event(event));
const total = () => ((cells) => [...cells.map((cell) => cell.textContent), cells[2].className])(all("#causes .total td").slice(1));
addEventListener("error", (event) => seen.errors.push(event.message));

function point(type, x, y) {
  const { left, top } = boxOf(byId("timeline"));
  byId("timeline").dispatchEvent(new PointerEvent(type, { clientX: left + x, clientY: top + y }));
}

function swapSchedules() {
  const [upper, lower] = [byId("upper").value, byId("lower").value];
  enter("upper", lower, "change");
  enter("lower", upper, "change");
}

// Every cell is wholly in view, or wholly out of it or covered.
function lookForCutFigures() {
  for (const pane of all(".pane").filter((each) => each.offsetParent))
    for (const left of [0, 37, 1e4, 0]) {
      pane.scrollLeft = left;
      pane.dispatchEvent(new Event("scroll"));
      seen.scrolled ||= pane.scrollLeft > 0;
      const [name, ...cells] = pane.querySelector("table").rows[1].cells, [before, after] = all(".cover", pane.parentNode);
      const from = boxOf(before.hidden ? name : before).right, to = after.hidden ? boxOf(pane).left + pane.clientWidth : boxOf(after).left;
      const isCut = (box) => [from, to].some((edge) => box.left + 2 < edge && edge < box.right - 2);
      seen.cutOff.push(...cells.filter((cell) => isCut(boxOf(cell))).map((cell) => cell.textContent));
      if (Math.abs(boxOf(name).left - boxOf(pane).left) > 1) seen.cutOff.push(name.textContent);
    }
  seen.cutOff.push(...all(".bar span").filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.textContent));
  seen.tooWide = document.documentElement.scrollWidth > innerWidth;
}

async function useTheTable() {
  const heading = (name) => all("#regions th button").find((each) => each.textContent === name);
  for (const _ of [1, 2]) document.querySelector("#regions th button").click();
  seen.sorted = shownNames();
  if (heading("source")) {
    seen.lastBothWays = [0, 1].map(() => {
      heading("source").click();
      return all("#regions tbody tr").at(-1).cells[heading("source").parentNode.cellIndex].textContent;
    });
    heading("min-reg").click();
  }
  document.querySelector("#regions td[tabindex]").focus();
  press(shownNames()[0] === "zebra" ? "ArrowUp" : "ArrowDown");
  press("Enter");
  await until(() => document.activeElement.id === "timeline");
  const box = boxOf(byId("timeline"));
  Object.assign(seen, { chosen: text("region-name"), upper: byId("upper").selectedOptions[0].text });
  Object.assign(seen, { inView: box.top >= 0 && box.bottom <= innerHeight + 1, focus: [document.activeElement.id] });
  press("Escape");
  seen.focus.push(document.activeElement.tagName);
  seen.current = document.querySelector(".current")?.textContent.trim().replace(/\s+/g, " ");
  enter("filter", "IMG");
  seen.filtered = shownNames();
}

function useTheTimeline() {
  const { canvas, scroller } = timeline, tips = new Set();
  for (let y = 50; y < 160; y += 15)
    for (let x = 90; x < canvas.clientWidth; x += 5) {
      point("mousemove", x, y);
      tips.add(text("tip"));
    }
  seen.tips = [...tips].join(" ");
  enter("zoom", 100);
  scroller.scrollLeft = 0;
  for (const [type, x] of [["pointerdown", 300], ["pointermove", 250], ["pointerup", 250]]) point(type, x, 5);
  seen.dragged = scroller.scrollLeft;
  canvas.focus();
  seen.followed = ["ArrowDown", "click", "ArrowDown", "click"].map((way) => {
    do press("ArrowRight"); while (timeline.cursor.index === undefined);
    const from = timeline.cursor, rows = timeline.schedules.length;
    if (way === "click") for (const type of ["pointerdown", "pointerup"]) point(type, timeline.x(from.start) + 3, from.y + 3);
    else press(way);
    const { row, index, start } = timeline.cursor, isInView = timeline.spots.some((each) => each.row === row && each.index === index);
    const isThere = row === (from.row + 1) % rows && index === from.index && start === timeline.schedules[row].issue[index];
    return isInView && isThere && text("tip").includes(`issues at cycle ${start}`);
  });
}

(async () => {
  await until(() => text("region-name"));
  seen.first = text("region-name");
  seen.total = total();
  swapSchedules();
  seen.swapped = total();
  swapSchedules();
  lookForCutFigures();
  if (byId("regions")) await useTheTable();
  useTheTimeline();
  Object.assign(seen, { causes: text("causes"), points: text("frontier"), attacked: window.attacked ?? false });
  Object.assign(seen, { elements: all("img, b").length, dots: all("circle").length });
})().catch((error) => seen.errors.push(String(error))).then(() => { document.title = JSON.stringify(seen); });
