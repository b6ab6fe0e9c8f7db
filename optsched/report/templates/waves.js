// The waves of one SIMD, one above another: what each issues, and under that what it waits for.
const WAVE = 2 * LANE + 6;

class Waves extends Chart {
  show(view) {
    this.view = view;
    this.last = Math.max(1, ...view.waves.map((spans) => (spans.length ? spans.at(-1)[0] + spans.at(-1)[1] : 0)));
    this.hasMatrix = view.instructions.some(([, , , hold]) => hold);
    this.reset();
  }

  height() { return this.view.waves.length * WAVE + (this.hasMatrix ? LANE + 8 : 0); }

  paint() {
    const { waves, instructions, causes } = this.view, matrixTop = AXIS + waves.length * WAVE + 2;
    const colours = causes.map(([, group]) => (group === null ? "" : themed(`stall-${group}`)));
    if (this.hasMatrix) this.lane("matrix unit", matrixTop, this.last);
    waves.forEach((spans, wave) => {
      const top = AXIS + wave * WAVE;
      this.lane(`wave ${wave + 1}`, top, this.last);
      this.lane("waits", top + LANE, this.last);
      for (const [start, cycles, index, cause] of spans) {
        const [text, line, slot, hold] = instructions[index], [words, group] = causes[cause];
        const about = { index, row: wave, tip: () => `${text}\nline ${line} · wave ${wave + 1}, cycle ${start}: ${words}, for ${cycles}` };
        if (group !== null) this.stop(start, cycles, top + LANE, colours[cause], about, 0);
        else this.stop(start, cycles, top, slotColour(slot), about);
        if (group === null && hold) this.box(start, hold, matrixTop, LANE - 2, wave % 2 ? "#7fa3ea" : slotColour(slot), about);
      }
    });
  }
}

// Sentences and tables, as the terminal has them. A sentence that ends in a colon stays with the table after it.
function showBlocks(tables, sentences, blocks) {
  tables.replaceChildren();
  sentences.replaceChildren();
  let box = null;
  for (const block of blocks) {
    if (typeof block === "string") {
      if (block.endsWith(":")) add((box = add(tables, "div")), "p", block);
      else add(sentences, "p", block);
      continue;
    }
    box ??= add(tables, "div");
    box.className = block.headers.length > 3 ? "whole" : "";
    const table = add(box, "table"), side = (column) => (block.align[column] === "l" ? { class: "text" } : {});
    [block.headers, ...block.rows].forEach((cells, row) => {
      const line = add(table, "tr");
      cells.forEach((cell, column) => add(line, row ? "td" : "th", cell, side(column)));
    });
    makeScrollable(table);
    box = null;
  }
}
