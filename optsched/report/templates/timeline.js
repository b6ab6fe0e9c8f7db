// Schedules of one wave, with a lane for each unit.
const TITLE = 24, CURVE = 46;

class Timeline extends Chart {
  joinsMarks = true;

  show(view, schedules) {
    Object.assign(this, { view, schedules });
    this.last = Math.max(1, ...schedules.map((each) => Math.max(each.cycles, each.issue[each.order.at(-1)] ?? 0)));
    this.most = Math.max(1, ...schedules.map((each) => each.peak));
    this.reset();
  }

  panel() { return TITLE + (this.view.lanes.length + 1) * LANE + CURVE + 10; }

  height() { return this.schedules.length * this.panel(); }

  paint() { this.schedules.forEach((schedule, row) => this.drawSchedule(schedule, row)); }

  drawSchedule(schedule, row) {
    const top = AXIS + row * this.panel(), other = this.schedules[1 - row];
    const { view } = this, laneTop = (lane) => top + TITLE + lane * LANE, stallTop = laneTop(view.lanes.length);
    this.label(`${schedule.name}: ${schedule.caption}`, 0, top + 15, "left", "600 13px", "ink");
    [...view.lanes, "stalls"].forEach((name, lane) => this.lane(name, laneTop(lane), schedule.cycles));
    for (const index of schedule.order) {
      const [text, place, kindIndex] = view.instructions[index], kind = view.kinds[kindIndex], at = schedule.issue[index];
      const there = () => (other ? `, and at ${other.issue[index]} in ${other.name}` : "");
      const about = { index, row, tip: () => `${text}\n${place} · issues at cycle ${at} in ${schedule.name}${there()}` };
      kind.bars.forEach(([lane, cycles], bar) => {
        if (bar) this.box(at, cycles, laneTop(lane), LANE - 2, slotColour(kind.slot), about);
        else this.stop(at, cycles, laneTop(lane), slotColour(kind.slot), about);
      });
      kind.stages.forEach(([refused, share], stage) => {
        const tip = () => `stage ${stage} refuses ${refused || "nothing"}, in the window of\n${text}`;
        this.box(at + stage, 1, laneTop(view.windowLane), LANE - 2, `rgba(36, 88, 197, ${0.06 + 0.4 * share})`, { tip });
      });
    }
    const colours = view.causes.map((_, cause) => themed(`cause-${cause}`));
    for (const { start, cycles, cause, words, waiting, blocker } of schedule.stalls) {
      const named = (role, index) => (index === null ? "" : `\n${role} ${view.instructions[index][0]}`);
      this.stop(start, cycles, stallTop, colours[cause], { row, tip: () => words + named("held up:", waiting) + named("by:", blocker) });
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
      if (to > from) this.box(from, to - from, top + CURVE - height, height, colour, { tip: () => `${live} vector registers live` }, 0);
    });
    pen.fillStyle = themed("bad");
    if (near) for (let x = GUTTER; x < this.width - 12; x += 8) pen.fillRect(x, top + CURVE * (1 - view.limit / most), 4, 1);
  }
}
