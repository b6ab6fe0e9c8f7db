// Shows one region at a time. Each is unpacked when it is chosen, so a page of thousands opens at once.
const { regions: packedViews, loops: packedLoops, sides } = JSON.parse(byId("views").textContent);
const timeline = packedViews.length ? new Timeline(byId("timeline"), byId("zoom")) : null;
const waves = packedLoops.length ? new Waves(byId("waves"), byId("waves-zoom")) : null;
let latestRequest = 0;

function unpack(packed) {
  if (packed.startsWith("{")) return JSON.parse(packed);
  const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

async function showRegion(number, upperName, lowerName) {
  const request = ++latestRequest, view = await unpack(packedViews[number]);
  const loop = view.loop === null ? null : await unpack(packedLoops[view.loop]);
  if (request !== latestRequest) return;
  if (waves) showLoop(loop);
  Object.assign(byId("region-name"), { textContent: view.shortName, title: view.name });
  byId("region-facts").textContent = view.facts;
  showParagraphs(byId("reasons"), view.reasons);
  if (byId("steps")) showParagraphs(byId("steps"), view.steps);
  [["upper", upperName], ["lower", lowerName]].forEach(([id, wanted], side) => {
    const select = byId(id), named = view.schedules.findIndex((each) => each.name === wanted);
    select.replaceChildren(...view.schedules.map((each, index) => new Option(each.name, index)));
    select.value = named < 0 ? view.shown[side] : named;
    select.onchange = () => showPair(view);
  });
  drawFrontier(byId("frontier"), view, (index) => {
    byId("upper").value = index;
    showPair(view);
  });
  showPair(view);
}

function showLoop(loop) {
  byId("compiled").hidden = !loop;
  if (!loop) return;
  if (byId("loop-verdict")) showParagraphs(byId("loop-verdict"), loop.verdict);
  byId("simd").hidden = !loop.waves.length;
  waves.show(loop);
  showBlocks(byId("loop-tables"), byId("loop-notes"), loop.blocks);
}

function showPair(view) {
  const pair = ["upper", "lower"].map((id) => view.schedules[byId(id).value]).filter(Boolean);
  timeline.show(view, [...new Set(pair)]);
  byId("causes").replaceChildren();
  byId("difference").textContent = "";
  if (pair.length) showCauses(byId("causes"), pair);
}

// More cycles are always a red plus: B's over A's in a comparison, and otherwise the upper schedule's over the lower's.
function showCauses(table, pair) {
  const lowerIsJudged = sides.length && pair[0].name !== sides[1] && pair[1].name !== sides[0];
  const [judged, base] = lowerIsJudged ? [pair[1], pair[0]] : pair, head = add(table, "tr");
  for (const name of ["cause", ...pair.map((each) => each.name), "difference"]) add(head, "th", name);
  for (const cause of [...Object.keys(judged.causes), "total"]) {
    const cycles = (schedule) => (cause === "total" ? schedule.cycles : schedule.causes[cause]), more = cycles(judged) - cycles(base);
    if (!pair.some(cycles)) continue;
    const row = add(table, "tr", "", { class: cause === "total" ? "total" : "" });
    for (const cell of [cause, ...pair.map(cycles)]) add(row, "td", cell);
    add(row, "td", more > 0 ? `+${more}` : more, { class: more > 0 ? "worse" : more < 0 ? "better" : "" });
  }
  byId("difference").textContent = `The difference is “${judged.name}” minus “${base.name}”.`;
}

function chooseRow(row, schedule) {
  document.querySelector("tr.selected")?.classList.remove("selected");
  row.classList.add("selected");
  return showRegion(row.dataset.view, schedule ?? row.dataset.upper, row.dataset.lower);
}

// The schedule is that of the cell, or else that of the column which the table is sorted by.
async function visit(cell) {
  const row = cell.parentNode, sorted = byId("regions").querySelector("th[aria-sort]");
  if (!row.dataset.view) return showTipAt(cell, "This page has no timeline for this region. Write it with --details, or for this region alone.");
  const schedule = cell.dataset.schedule ?? (sorted && row.cells[sorted.cellIndex].dataset.schedule);
  await chooseRow(row, schedule);
  const chart = schedule || row.dataset.upper || !byId("simd")?.offsetParent ? timeline : waves;
  byId("viewer").scrollIntoView();
  reveal(chart.scroller);
  chart.canvas.focus({ preventScroll: true });
}

if (timeline) {
  byId("regions")?.tBodies[0].addEventListener("click", ({ target }) => target.closest("td") && visit(target.closest("td")));
  onKeys(byId("viewer"), { Escape: () => document.querySelector("#regions td[tabindex]")?.focus() });
  const first = document.querySelector("tr[data-view]");
  if (first) chooseRow(first);
  else showRegion(0);
}
