// Schedules on one time axis. Only the visible cycles are drawn, so a region's size does not matter.
const GUTTER = 92, LANE = 15, TITLE = 24, CURVE = 46, AXIS = 20, WIDEST_CYCLE = 26;
const SLOT_COLOURS = { matrix: "#2458c5", valu: "#2a9d6f", trans: "#b58900", ds: "#17a2c4", vmem: "#c2569b", salu: "#7a8696" };

class Timeline {
  constructor(canvas, scroller) {
    Object.assign(this, { canvas, scroller, pen: canvas.getContext("2d"), zoom: 0, spots: [], hovered: null });
    scroller.onscroll = () => this.draw();
    new ResizeObserver(() => this.view && this.setZoom(this.zoom)).observe(scroller);
    canvas.onmousemove = (event) => this.hover(event);
    canvas.onmouseleave = () => this.hover({ offsetX: -1 });
  }

  show(view, schedules) {
    Object.assign(this, { view, schedules, hovered: null });
    this.last = Math.max(1, ...schedules.map((each) => Math.max(each.cycles, each.issue[each.order.at(-1)] ?? 0)));
    this.most = Math.max(1, ...schedules.map((each) => each.peak));
    this.setZoom(this.zoom);
  }

  // From 0, where everything fits, to 1, about the middle of what is visible.
  setZoom(zoom) {
    const { scroller } = this, room = scroller.clientWidth - GUTTER - 12, fit = room / this.last;
    const middle = (scroller.scrollLeft + room / 2) / (this.scale ?? fit);
    this.zoom = zoom;
    this.scale = fit * Math.max(1, WIDEST_CYCLE / fit) ** zoom;
    this.canvas.parentNode.style.width = `${Math.floor(GUTTER + 12 + this.last * this.scale)}px`;
    scroller.scrollLeft = middle * this.scale - room / 2;
    this.draw();
  }

  draw() {
    const { canvas, pen, view } = this, panel = TITLE + (view.lanes.length + 1) * LANE + CURVE + 10;
    const width = (this.width = this.scroller.clientWidth), height = AXIS + this.schedules.length * panel;
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
    pen.scale(devicePixelRatio, devicePixelRatio);
    this.origin = GUTTER - this.scroller.scrollLeft;
    this.spots = [];
    const [left, right] = [GUTTER, width - 12].map((x) => (x - this.origin) / this.scale);
    for (const cycle of ticks(left - 1e-6, right + 1e-6, width / 90)) {
      this.label(cycle, this.x(cycle), 12, "center");
      pen.fillStyle = themed("shade");
      pen.fillRect(this.x(cycle), AXIS - 4, 1, height);
    }
    this.label("cycle", 0, 12);
    this.schedules.forEach((schedule, row) => this.drawSchedule(schedule, AXIS + row * panel));
    const marked = this.spots.filter((spot) => spot.index !== undefined && spot.index === (this.hovered ?? view.turn));
    Object.assign(pen, { strokeStyle: themed("ink"), lineWidth: 1.5 });
    pen.beginPath();
    for (const spot of marked) pen.lineTo(spot.x + spot.width / 2, spot.y + spot.height / 2);
    for (const spot of marked) pen.rect(spot.x - 1, spot.y - 1, spot.width + 2, spot.height + 2);
    pen.stroke();
  }

  drawSchedule(schedule, top) {
    const { view } = this, laneTop = (lane) => top + TITLE + lane * LANE, stallTop = laneTop(view.lanes.length);
    this.label(`${schedule.name}: ${schedule.caption}`, 0, top + 15, "left", "600 13px", "ink");
    [...view.lanes, "stalls"].forEach((name, lane) => {
      this.label(name, GUTTER - 8, laneTop(lane) + 11, "right");
      this.box(0, schedule.cycles, laneTop(lane), LANE - 2, "#8a9bb414");
    });
    for (const index of schedule.order) {
      const [text, place, kindIndex] = view.instructions[index], kind = view.kinds[kindIndex], at = schedule.issue[index];
      const tip = () => `${text}\n${place} · issues at cycle ${at} in ${schedule.name}`;
      for (const [lane, cycles] of kind.bars)
        this.box(at, cycles, laneTop(lane), LANE - 2, SLOT_COLOURS[kind.slot] ?? "#6b6fcf", tip, index);
      kind.stages.forEach(([refused, share], stage) => {
        const tip = () => `stage ${stage} refuses ${refused || "nothing"}, in the window of\n${text}`;
        this.box(at + stage, 1, laneTop(view.windowLane), LANE - 2, `rgba(36, 88, 197, ${0.06 + 0.4 * share})`, tip);
      });
    }
    const colours = view.causes.map((_, cause) => themed(`cause-${cause}`));
    for (const { start, cycles, cause, words, waiting, blocker } of schedule.stalls) {
      const named = (role, index) => (index === null ? "" : `\n${role} ${view.instructions[index][0]}`);
      this.box(start, cycles, stallTop, LANE - 2, colours[cause], () => words + named("held up:", waiting) + named("by:", blocker));
    }
    this.drawRegisters(schedule, stallTop + LANE + 3);
  }

  drawRegisters({ order, issue, cycles, registers }, top) {
    const { pen, view } = this, near = view.limit !== null && view.limit <= this.most * 1.3;
    const most = near ? Math.max(view.limit, this.most) : this.most;
    this.label("registers", GUTTER - 8, top + CURVE - 4, "right");
    this.label(near && view.limit === most ? `limit ${most}` : most, GUTTER - 8, top + 8, "right");
    registers.forEach((live, point) => {
      const from = point ? issue[order[point - 1]] : 0, to = point < order.length ? issue[order[point]] : cycles;
      const height = (CURVE * live) / most, colour = live > (view.limit ?? Infinity) ? "#eba39e" : "#c3d3f2";
      if (to > from) this.box(from, to - from, top + CURVE - height, height, colour, () => `${live} vector registers live`, undefined, 0);
    });
    pen.fillStyle = themed("bad");
    if (near) for (let x = GUTTER; x < this.width - 12; x += 8) pen.fillRect(x, top + CURVE * (1 - view.limit / most), 4, 1);
  }

  x(cycle) { return this.origin + cycle * this.scale; }

  box(start, cycles, y, height, colour, tip, index, space = Math.min(1, this.scale / 5)) {
    const x = Math.max(GUTTER, this.x(start)), end = Math.min(this.width, this.x(start + cycles));
    if (end <= x) return;
    this.pen.fillStyle = colour;
    this.pen.fillRect(x, y, space ? Math.max(end - x - space, 0.4) : end - x + 0.7, height);
    if (tip) this.spots.push({ x, y, width: Math.max(end - x, 1), height, tip, index });
  }

  label(text, x, y, textAlign = "left", font = "11px", colour = "quiet") {
    Object.assign(this.pen, { font: `${font} system-ui, sans-serif`, textAlign, fillStyle: themed(colour) });
    this.pen.fillText(text, x, y);
  }

  hover(event) {
    const { offsetX: x, offsetY: y } = event;
    const spot = this.spots.findLast((each) => x >= each.x && x < each.x + each.width && y >= each.y && y < each.y + each.height);
    showTip(spot?.tip(), event);
    if ((spot?.index ?? null) === this.hovered) return;
    this.hovered = spot?.index ?? null;
    this.draw();
  }
}
