// A canvas with a time axis that zooms and scrolls. Only the visible cycles are drawn, so a loop's size does not matter.
const GUTTER = 92, LANE = 15, AXIS = 20, WIDEST_CYCLE = 26;
const LEAST_DRAG = 4;  // pixels; less is a click
const SLOT_COLOURS = { matrix: "#2458c5", valu: "#2a9d6f", trans: "#b58900", ds: "#17a2c4", vmem: "#c2569b", salu: "#7a8696" };
const slotColour = (slot) => SLOT_COLOURS[slot] ?? "#6b6fcf";

// A subclass sets `view` and `last`, the last cycle, and has `height()` and `paint()`.
// Its rows are schedules or waves. A row's stops are its instructions and stalls, which the cursor moves among.
class Chart {
  constructor(canvas, slider) {
    const scroller = canvas.closest(".scroller");
    Object.assign(this, { canvas, scroller, slider, pen: canvas.getContext("2d"), zoom: 0, spots: [], stops: [] });
    scroller.onscroll = () => this.draw();
    slider.oninput = () => this.setZoom(slider.value / 100);
    new ResizeObserver(() => this.view && this.setZoom(this.zoom)).observe(scroller);
    canvas.onmousemove = (event) => this.hover(event);
    canvas.onmouseleave = () => this.hover({ offsetX: -1 });
    canvas.onpointerdown = (event) => this.press(event);
    const zoomBy = (change) => () => {
      this.setZoom(clamp(this.zoom + change, 0, 1));
      this.goTo(this.cursor);
    };
    onKeys(canvas, {
      ArrowLeft: () => this.step(-1), ArrowRight: () => this.step(1), PageUp: () => this.step(-20), PageDown: () => this.step(20),
      Home: () => this.step(-Infinity), End: () => this.step(Infinity), "+": zoomBy(0.2), "=": zoomBy(0.2), "-": zoomBy(-0.2),
      ArrowUp: () => this.goTo(this.across(this.cursor, -1)), ArrowDown: () => this.goTo(this.across(this.cursor, 1)),
    });
  }

  // For a subclass to call once it has a new view.
  reset() {
    Object.assign(this, { hovered: null, cursor: null, stops: [] });
    this.setZoom(this.zoom);
  }

  // From 0, where everything fits, to 1, about the middle of what is visible.
  setZoom(zoom) {
    const { scroller } = this, room = scroller.clientWidth - GUTTER - 12, fit = room / this.last;
    if (room <= 0) return;
    const middle = (scroller.scrollLeft + room / 2) / (this.scale ?? fit);
    this.zoom = zoom;
    this.slider.value = 100 * zoom;
    this.scale = fit * Math.max(1, WIDEST_CYCLE / fit) ** zoom;
    this.canvas.parentNode.style.width = `${Math.floor(GUTTER + 12 + this.last * this.scale)}px`;
    this.canvas.classList.toggle("zoomed", this.scale > fit);
    scroller.scrollLeft = middle * this.scale - room / 2;
    this.draw();
  }

  draw() {
    const { canvas, pen } = this, width = (this.width = this.scroller.clientWidth), height = AXIS + this.height();
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
    pen.scale(devicePixelRatio, devicePixelRatio);
    this.origin = GUTTER - this.scroller.scrollLeft;
    Object.assign(this, { spots: [], stops: [] });
    const [left, right] = [GUTTER, width - 12].map((x) => (x - this.origin) / this.scale);
    for (const cycle of ticks(left - 1e-6, right + 1e-6, width / 90)) {
      this.label(cycle, this.x(cycle), 12, "center");
      pen.fillStyle = themed("shade");
      pen.fillRect(this.x(cycle), AXIS - 4, 1, height);
    }
    this.label("cycle", 0, 12);
    this.paint();
    this.mark();
  }

  // Outlines the instruction in hand wherever it is. The line between two schedules points the way to a place out of view.
  mark() {
    const { pen, cursor } = this, index = this.hovered ?? (cursor ? cursor.index : this.view.turn);
    const isMarked = (each) => (each.index === undefined ? each.y === cursor?.y && each.start === cursor.start : each.index === index);
    Object.assign(pen, { strokeStyle: themed("ink"), lineWidth: 1.5 });
    pen.beginPath();
    for (const stop of this.joinsMarks ? this.stops.filter(isMarked) : [])
      pen.lineTo(clamp(this.x(stop.start + stop.cycles / 2), GUTTER, this.width), stop.y + LANE / 2);
    for (const spot of this.spots.filter(isMarked)) pen.rect(spot.x - 1, spot.y - 1, spot.width + 2, spot.height + 2);
    pen.stroke();
  }

  lane(name, top, cycles) {
    this.label(name, GUTTER - 8, top + 11, "right");
    this.box(0, cycles, top, LANE - 2, "#8a9bb414");
  }

  x(cycle) { return this.origin + cycle * this.scale; }

  // `about` has the box's `tip`, and perhaps its instruction's `index` and its `row`.
  box(start, cycles, y, height, colour, about, space = Math.min(1, this.scale / 5)) {
    const x = Math.max(GUTTER, this.x(start)), end = Math.min(this.width, this.x(start + cycles));
    if (end <= x) return;
    this.pen.fillStyle = colour;
    this.pen.fillRect(x, y, space ? Math.max(end - x - space, 0.4) : end - x + 0.7, height);
    if (about) this.spots.push({ ...about, start, x, y, width: Math.max(end - x, 1), height });
  }

  // A box in a lane, at which the cursor can stop.
  stop(start, cycles, y, colour, about, space) {
    this.stops.push({ ...about, start, cycles, y });
    this.box(start, cycles, y, LANE - 2, colour, about, space);
  }

  // Text is moved or narrowed to fit, and never cut off.
  label(text, x, y, textAlign = "left", font = "11px", colour = "quiet") {
    Object.assign(this.pen, { font: `${font} system-ui, sans-serif`, textAlign, fillStyle: themed(colour) });
    if (textAlign === "center") x = Math.min(x, this.width - this.pen.measureText(text).width / 2);
    this.pen.fillText(text, x, y, textAlign === "right" ? x : this.width);
  }

  spotAt({ offsetX: x, offsetY: y }) {
    return this.spots.findLast((each) => x >= each.x && x < each.x + each.width && y >= each.y && y < each.y + each.height);
  }

  hover(event) {
    const spot = event.buttons ? undefined : this.spotAt(event);
    showTip(spot?.tip(), event);
    if ((spot?.index ?? null) === this.hovered) return;
    this.hovered = spot?.index ?? null;
    this.draw();
  }

  // A drag moves the view. A click on an instruction leads to its place in the other schedule.
  press(down) {
    if (down.button) return;
    const { canvas, scroller } = this, from = scroller.scrollLeft, spot = this.spotAt(down);
    let dragged = false;
    if (down.isTrusted) canvas.setPointerCapture(down.pointerId);
    canvas.onpointermove = ({ clientX }) => {
      dragged ||= Math.abs(clientX - down.clientX) >= LEAST_DRAG;
      if (dragged) scroller.scrollLeft = from + down.clientX - clientX;
    };
    canvas.onpointerup = canvas.onpointercancel = ({ type }) => {
      canvas.onpointermove = canvas.onpointerup = canvas.onpointercancel = null;
      if (dragged || type === "pointercancel") return;
      this.cursor = null;
      if (spot?.row === undefined) this.draw();
      else this.goTo(this.joinsMarks && spot.index !== undefined ? this.across(spot, 1) : spot);
    };
  }

  row(number) { return this.stops.filter((each) => each.row === number).sort((a, b) => a.start - b.start); }

  // The first step is to the first stop in view.
  step(count) {
    const { cursor } = this, stops = this.row(cursor?.row ?? 0);
    const at = stops.findIndex((each) => (cursor ? each.start === cursor.start && each.index === cursor.index : this.x(each.start) >= GUTTER));
    this.goTo(stops[clamp(at + (cursor || Math.abs(count) > 1 ? count : 0), 0, stops.length - 1)]);
  }

  // The same instruction in the next row, or for a stall what happens there at the same time.
  across(from, down) {
    if (!from) return this.stops[0];
    const rows = this.stops.at(-1).row + 1, stops = this.row((from.row + down + rows) % rows);
    const same = stops.filter((each) => each.index !== undefined && each.index === from.index);
    const distance = (stop) => Math.abs(stop.start - from.start);
    return (same.length ? same : stops).sort((a, b) => distance(a) - distance(b))[0];
  }

  goTo(stop) {
    if (!stop) return;
    Object.assign(this, { cursor: stop, hovered: null });
    const x = this.x(stop.start);
    if (x < GUTTER || x > this.width - 2 * WIDEST_CYCLE) this.scroller.scrollLeft += x - (GUTTER + this.width) / 2;
    this.draw();
    const { left, bottom } = this.canvas.getBoundingClientRect();
    showTip(stop.tip(), { clientX: left + this.x(stop.start), clientY: Math.min(bottom, innerHeight) });
  }
}
