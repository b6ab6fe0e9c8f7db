// Shows one region at a time. Each is unpacked when it is chosen, so a page of thousands opens at once.
const { regions: packedViews, loops: packedLoops } = JSON.parse(byId("views").textContent);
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
  byId("region-name").textContent = view.name;
  byId("region-facts").textContent = view.facts;
  byId("reasons").replaceChildren();
  for (const reason of view.reasons) add(byId("reasons"), "p", reason);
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
  byId("loop-verdict")?.replaceChildren();
  for (const line of byId("loop-verdict") ? loop.verdict : []) add(byId("loop-verdict"), "p", line);
  byId("simd").hidden = !loop.waves.length;
  waves.show(loop);
  showBlocks(byId("loop-tables"), byId("loop-notes"), loop.blocks);
}

function showPair(view) {
  const pair = ["upper", "lower"].map((id) => view.schedules[byId(id).value]).filter(Boolean), table = byId("causes");
  timeline.show(view, [...new Set(pair)]);
  table.replaceChildren();
  if (!pair.length) return;
  const head = add(table, "tr");
  for (const name of ["", ...pair.map((each) => each.name), "difference"]) add(head, "th", name);
  const rows = Object.keys(pair[0].causes).map((cause) => [cause, ...pair.map((each) => each.causes[cause])]);
  for (const [name, upper, lower] of [...rows, ["total", ...pair.map((each) => each.cycles)]]) {
    const row = add(table, "tr", "", { class: name === "total" ? "total" : "" }), more = upper - lower;
    for (const cell of [name, upper, lower]) add(row, "td", cell);
    add(row, "td", more > 0 ? `+${more}` : more, { class: more > 0 ? "worse" : more < 0 ? "better" : "" });
  }
}

function chooseRow(row, cell) {
  document.querySelector("tr.selected")?.classList.remove("selected");
  row.classList.add("selected");
  return showRegion(row.dataset.view, cell?.dataset.schedule ?? row.dataset.upper, row.dataset.lower);
}

if (timeline) {
  byId("regions")?.addEventListener("click", async ({ target }) => {
    const row = target.closest("tr[data-view]");
    if (!row) return;
    await chooseRow(row, target.closest("td"));
    const wantsOrder = target.closest("[data-schedule], [data-upper]") || !byId("simd")?.offsetParent;
    byId(wantsOrder ? "timeline" : "waves").scrollIntoView({ block: "nearest" });
  });
  const first = document.querySelector("tr[data-view]");
  if (first) chooseRow(first);
  else showRegion(0);
}
