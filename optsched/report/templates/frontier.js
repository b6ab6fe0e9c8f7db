// Every schedule of a region as a point of cycles against registers, with the frontier and the occupancy steps.
function drawFrontier(svg, view, choose) {
  svg.replaceChildren();
  const { schedules, frontier } = view;
  if (!schedules.length) return;
  const axis = (values, from, to) => {
    const least = Math.min(...values), most = Math.max(...values), margin = Math.max(1, (most - least) * 0.1);
    const low = Math.max(0, least - margin), high = most + margin;
    return { low, high, at: (value) => from + ((to - from) * (value - low)) / (high - low) };
  };
  const wanted = [...frontier, ...view.marks.filter((each) => each.telling)].map((each) => each.limit);
  const x = axis([...schedules.map((each) => each.peak), ...wanted], 46, 446);
  const y = axis([...schedules.map((each) => each.cycles), ...frontier.map((each) => each.bound)], 198, 36);
  const text = (words, left, top, anchor, fill = themed("quiet")) => add(svg, "text", words, { x: left, y: top, "text-anchor": anchor, fill });
  const path = (d, stroke, more) => add(svg, "path", "", { d, stroke, fill: "none", ...more });
  for (const cycles of ticks(y.low, y.high, 5)) {
    path(`M46 ${y.at(cycles)}H452`, themed("line"));
    text(cycles, 40, y.at(cycles) + 4, "end");
  }
  for (const registers of ticks(x.low, x.high, 7)) text(registers, x.at(registers), 212, "middle");
  text("vector registers", 249, 227, "middle");
  text("cycles", 40, 9, "end");
  // Today's occupancy is labelled first, and another only where there is room.
  const labelled = [];
  for (const { limit, name, cost, current } of [...view.marks].sort((a, b) => b.current - a.current)) {
    if (limit < x.low || limit > x.high) continue;
    const colour = themed(current ? "accent" : "quiet"), half = 3.2 * Math.max(name.length, cost.length);
    const middle = clamp(x.at(limit), 46 + half, 460 - half);
    path(`M${x.at(limit)} 27V198`, colour, current ? { "stroke-width": 2 } : { "stroke-dasharray": "4 4" });
    if (labelled.some(([at, reach]) => Math.abs(at - middle) < reach + half)) continue;
    labelled.push([middle, half]);
    text(name, middle, 9, "middle", colour);
    text(cost, middle, 22, "middle", colour);
  }
  // Between two points, the schedule is that of the lower limit and the bound is that of the higher.
  const stairs = (step) => frontier.map((point, place) => (place ? step(point) : "")).join("");
  if (frontier.length) {
    const start = (key) => `M${x.at(frontier[0].limit)} ${y.at(frontier[0][key])}`;
    path(start("bound") + stairs((each) => `V${y.at(each.bound)}H${x.at(each.limit)}`), themed("good"), { "stroke-dasharray": "2 3" });
    path(start("cycles") + stairs((each) => `H${x.at(each.limit)}V${y.at(each.cycles)}`) + "H452", themed("good"), { "stroke-width": 2 });
  }
  schedules.forEach((schedule, index) => {
    const [cx, cy] = [x.at(schedule.peak), y.at(schedule.cycles)], stroke = themed(schedule.solved ? "good" : "accent");
    const fill = schedule.solved && !schedule.proved ? "white" : stroke;
    const words = `${schedule.name}: ${schedule.caption}`, asButton = { cursor: "pointer", tabindex: 0, role: "button", "aria-label": words };
    const dot = add(svg, "circle", "", { cx, cy, r: 4.5, fill, stroke, "stroke-width": 1.5, ...asButton });
    dot.onmousemove = dot.onfocus = () => showTipAt(dot, words);
    dot.onmouseleave = () => showTip("");
    dot.onclick = () => choose(index);
    onKeys(dot, { Enter: dot.onclick, " ": dot.onclick });
  });
  // Names go where there is room, the solver's schedules first. A frontier's points need none.
  const taken = schedules.map((each) => [x.at(each.peak) - 5, x.at(each.peak) + 5, y.at(each.cycles)]);
  for (const { name, peak, cycles, solved } of [...schedules].sort((a, b) => b.solved - a.solved)) {
    const width = 6.3 * name.length, top = y.at(cycles);
    const isFree = (left) => left > 46 && left + width < 460 &&
      !taken.some(([from, to, at]) => from < left + width && left < to && Math.abs(at - top) < 11);
    const left = [x.at(peak) + 8, x.at(peak) - 8 - width].find(isFree);
    if (left === undefined || (solved && frontier.length)) continue;
    taken.push([left, left + width, top]);
    text(name, left > x.at(peak) ? left : left + width, top + 4, left > x.at(peak) ? "start" : "end", themed("ink"));
  }
}
