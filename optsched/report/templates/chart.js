// A canvas with a time axis that zooms and scrolls. Only the visible cycles are drawn, so a loop's size does not matter.
const GUTTER = 92, LANE = 15, AXIS = 20, WIDEST_CYCLE = 26;
const SLOT_COLOURS = { matrix: "#2458c5", valu: "#2a9d6f", trans: "#b58900", ds: "#17a2c4", vmem: "#c2569b", salu: "#7a8696" };
const slotColour = (slot) => SLOT_COLOURS[slot] ?? "#6b6fcf";

// A subclass sets `view` and `last`, the last cycle, and has `height()` and `paint()`.
class Chart {
  constructor(canvas, slider) {
    const scroller = canvas.closest(".scroller");
    Object.assign(this, { canvas, scroller, pen: canvas.getContext("2d"), zoom: 0, spots: [], hovered: null });
    scroller.onscroll = () => this.draw();
    slider.oninput = () => this.setZoom(slider.value / 100);
    new ResizeObserver(() => this.view && this.setZoom(this.zoom)).observe(scroller);
    canvas.onmousemove = (event) => this.hover(event);
    canvas.onmouseleave = () => this.hover({ offsetX: -1 });
  }

  // From 0, where everything fits, to 1, about the middle of what is visible.
  setZoom(zoom) {
    const { scroller } = this, room = scroller.clientWidth - GUTTER - 12, fit = room / this.last;
    if (room <= 0) return;
    const middle = (scroller.scrollLeft + room / 2) / (this.scale ?? fit);
    this.zoom = zoom;
    this.scale = fit * Math.max(1, WIDEST_CYCLE / fit) ** zoom;
    this.canvas.parentNode.style.width = `${Math.floor(GUTTER + 12 + this.last * this.scale)}px`;
    scroller.scrollLeft = middle * this.scale - room / 2;
    this.draw();
  }

  draw() {
    const { canvas, pen } = this, width = (this.width = this.scroller.clientWidth), height = AXIS + this.height();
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
    this.paint();
    const marked = this.spots.filter((spot) => spot.index !== undefined && spot.index === (this.hovered ?? this.view.turn));
    Object.assign(pen, { strokeStyle: themed("ink"), lineWidth: 1.5 });
    pen.beginPath();
    for (const spot of this.joinsMarks ? marked : []) pen.lineTo(spot.x + spot.width / 2, spot.y + spot.height / 2);
    for (const spot of marked) pen.rect(spot.x - 1, spot.y - 1, spot.width + 2, spot.height + 2);
    pen.stroke();
  }

  lane(name, top, cycles) {
    this.label(name, GUTTER - 8, top + 11, "right");
    this.box(0, cycles, top, LANE - 2, "#8a9bb414");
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
