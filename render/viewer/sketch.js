// The memory of a process that the page has only a sketch of: the bytes of each band at a few hundred moments.
import { Memory, SLOTS, slotOfBand } from "./memory.js";

export class Sketch extends Memory {
    /** @param {number} event */
    change(event) {
        return this.slotsAt(event + 1).reduce((sum, bytes) => sum + bytes) - this.levels[event];
    }

    /** A sketch has one colouring, and no blocks to match. */
    recolor() {}

    /** @param {number} moment */
    slotsAt(moment) {
        const slots = new Float64Array(SLOTS);
        const bytes = this.device.sketch?.bytes ?? [];
        this.coloring.bands.forEach((_, band) => {
            slots[slotOfBand(band, false)] = bytes[band * this.count + Math.max(moment - 1, 0)];
        });
        return slots;
    }
}
