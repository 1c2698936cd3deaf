// The plot of live memory, stacked in bands. Each column shows its fullest moment, so no spike is lost.
import { DIMMED, GUTTER, RIGHT_MARGIN } from "./canvas.js";
import { FOLDED_HEIGHT_PERCENT } from "./generated/constants.js";
import { bandOfSlot, isDimmedSlot, slotOfBand } from "./memory.js";
import { state } from "./state.js";
import { bytesLabel, ticksOfBytes } from "./ticks.js";

/** @typedef {import("./scene.js").Scene} Scene */
/** @typedef {import("./canvas.js").Surface} Surface */

export const TOP = 20;
const FOLDED_SHARE = FOLDED_HEIGHT_PERCENT / 100;
/** The opacity of what was recorded, while a prediction is drawn over it. */
const BEHIND_PREDICTION = 0.3;
const BLOCKS_APPEAR_BELOW_EVENTS = 6000;
const LEAST_BLOCK_PIXELS = 3;

export class Plot {
    /** @param {Scene} scene @param {number} width of the canvas @param {number} height of the plot */
    constructor(scene, width, height) {
        this.scene = scene;
        this.width = Math.max(Math.floor(width) - GUTTER - RIGHT_MARGIN, 1);
        this.height = height;
        const [from, to] = scene.window;
        this.from = from;
        this.to = to;
        /**
         * Runs of columns that show the same moment.
         * @type {{x: number, moment: number, slots: Float64Array}[]}
         */
        this.steps = [];
        const { memory } = scene;
        this.first = scene.momentAt(this.from);
        this.last = this.first;
        let highest = 1;
        for (let column = 0; column < this.width; column++) {
            const until = scene.momentAt(this.positionAt(GUTTER + column + 1));
            const moment = memory.fullest(this.last, until);
            this.last = until;
            if (this.steps.at(-1)?.moment === moment) continue;
            this.steps.push({ x: GUTTER + column, moment, slots: memory.slotsAt(moment) });
            highest = Math.max(highest, memory.levels[moment], memory.reservedAt(moment));
        }
        const isMagnified = state.low >= 0 && state.high > state.low;
        const { kneeBytes, capacityBytes } = scene.device;
        /** What lies below this is drawn squeezed. */
        this.kneeBytes = state.fold && !isMagnified && !scene.prediction && kneeBytes < highest ? kneeBytes : 0;
        highest = Math.max(highest, scene.prediction?.peakBytes ?? 0);
        // A capacity far above the run would leave the plot empty.
        const reach = scene.prediction ? 1.6 : 1.3;
        if (capacityBytes - this.kneeBytes <= reach * (highest - this.kneeBytes))
            highest = Math.max(highest, capacityBytes);
        this.fullBytes = highest + (highest - this.kneeBytes) * 0.04;
        // Above the knee, the axis is as an even one that starts at `lowBytes`.
        const fullSpan = this.kneeBytes ? (this.fullBytes - this.kneeBytes) / (1 - FOLDED_SHARE) : this.fullBytes;
        this.lowBytes = isMagnified ? state.low : this.fullBytes - fullSpan;
        this.spanBytes = isMagnified ? state.high - state.low : fullSpan;
        this.showsBlocks = !scene.device.sketch && this.last - this.first <= BLOCKS_APPEAR_BELOW_EVENTS;
        this.leastBlockBytes = (LEAST_BLOCK_PIXELS * this.spanBytes) / (height - TOP);
        this.slotOrder = scene.coloring.order.flatMap((band) => [slotOfBand(band, false), slotOfBand(band, true)]);
    }

    /** @param {number} x */
    positionAt(x) {
        return this.from + ((x - GUTTER) / this.width) * (this.to - this.from);
    }

    /** @param {number} position */
    xOf(position) {
        return GUTTER + ((position - this.from) / (this.to - this.from)) * this.width;
    }

    /** @param {number} timeNs */
    xOfTime(timeNs) {
        return this.xOf(this.scene.positionAt(timeNs));
    }

    /** @param {number} bytes */
    yOf(bytes) {
        const share =
            bytes < this.kneeBytes ? (FOLDED_SHARE * bytes) / this.kneeBytes : (bytes - this.lowBytes) / this.spanBytes;
        return this.height - share * (this.height - TOP);
    }

    /** @param {number} y */
    bytesAt(y) {
        const share = (this.height - y) / (this.height - TOP);
        if (this.kneeBytes && share < FOLDED_SHARE) return (share / FOLDED_SHARE) * this.kneeBytes;
        return this.lowBytes + share * this.spanBytes;
    }

    /** @param {number} x */
    stepAt(x) {
        return this.steps.filter((step) => step.x <= x).at(-1) ?? this.steps[0];
    }

    /** @param {number} index */
    endOf(index) {
        return this.steps[index + 1]?.x ?? GUTTER + this.width;
    }

    /**
     * The block that lies `bytes` above the bottom of a slot, or -1. Those large enough to see come first.
     * @param {number} slot
     * @param {number} moment
     * @param {number} bytes
     */
    blockAt(slot, moment, bytes) {
        const { memory, device } = this.scene;
        const sizes = device.blocks.bytes;
        const live = memory.blocksWhere((block) => memory.slotOf[block] === slot && memory.isLive(block, moment));
        const large = live.filter((block) => sizes[block] >= this.leastBlockBytes);
        const small = live.filter((block) => sizes[block] < this.leastBlockBytes);
        let top = 0;
        for (const block of large.concat(small)) {
            top += sizes[block];
            if (top > bytes) return block;
        }
        return -1;
    }

    /**
     * The moment, band and block under a point.
     * @param {number} x
     * @param {number} y
     */
    hit(x, y) {
        const { moment, slots } = this.stepAt(x);
        let bytes = this.bytesAt(y);
        for (const slot of this.slotOrder) {
            if (bytes < slots[slot]) {
                const band = bandOfSlot(slot);
                const bandBytes = slots[slotOfBand(band, false)] + slots[slotOfBand(band, true)];
                return { moment, band, bandBytes, block: this.showsBlocks ? this.blockAt(slot, moment, bytes) : -1 };
            }
            bytes -= slots[slot];
        }
        return { moment, band: -1, bandBytes: 0, block: -1 };
    }

    /** @param {Surface} surface */
    drawGrid(surface) {
        const topBytes = this.lowBytes + this.spanBytes;
        const ticks = ticksOfBytes(this.spanBytes / 6, topBytes);
        if (this.kneeBytes) surface.text("muted", "0", GUTTER - 8, this.height, "right");
        const first = Math.ceil(Math.max(this.lowBytes, this.kneeBytes) / ticks.spacing);
        for (let tick = first; tick * ticks.spacing <= topBytes; tick++) {
            const y = Math.round(this.yOf(tick * ticks.spacing));
            surface.box("grid", GUTTER, y - 1, this.width, 1);
            surface.text("muted", bytesLabel(ticks, tick), GUTTER - 8, y + (tick ? 3 : 0), "right");
        }
    }

    /** @param {Surface} surface */
    drawBands(surface) {
        const { pen } = surface;
        const bases = new Float64Array(this.steps.length);
        const opacity = this.scene.prediction ? BEHIND_PREDICTION : 1;
        for (const slot of this.slotOrder) {
            pen.fillStyle = this.scene.coloring.bands[bandOfSlot(slot)].color;
            pen.globalAlpha = isDimmedSlot(slot) ? DIMMED : opacity;
            this.steps.forEach(({ x, slots }, index) => {
                const bottom = Math.round(this.yOf(bases[index]));
                bases[index] += slots[slot];
                const top = Math.round(this.yOf(bases[index]));
                if (top < bottom) pen.fillRect(x, top, this.endOf(index) - x, bottom - top);
            });
        }
        pen.globalAlpha = opacity;
        pen.beginPath();
        this.steps.forEach(({ x, moment }, index) => {
            const y = Math.round(this.yOf(this.scene.memory.reservedAt(moment))) - 0.5;
            pen.lineTo(x, y);
            pen.lineTo(this.endOf(index), y);
        });
        pen.strokeStyle = surface.color("ink");
        if (this.scene.memory.knowsReserved) pen.stroke();
        pen.globalAlpha = 1;
    }

    /**
     * A line along the top of each block that is large enough to see.
     * @param {Surface} surface
     */
    drawBlocks(surface) {
        const { memory, device } = this.scene;
        const { bytes, born, died } = device.blocks;
        const shown = memory.blocksWhere(
            (block) =>
                bytes[block] >= this.leastBlockBytes &&
                born[block] <= this.last &&
                (!died[block] || died[block] > this.first),
        );
        const tops = this.steps.map(({ slots }) => this.bottomsOf(slots));
        const [paper, ink] = [surface.color("paper"), surface.color("ink")];
        const lowestY = this.yOf(this.kneeBytes);
        surface.pen.globalAlpha = 0.4;
        for (const block of shown) {
            const isSelected = block === state.block;
            const height = isSelected ? (bytes[block] / this.spanBytes) * (this.height - TOP) : 1;
            surface.pen.fillStyle = isSelected ? ink : paper;
            for (const { x, y, end } of this.stackBlock(block, tops))
                if (y >= 0 && y <= lowestY) surface.pen.fillRect(x, y, end - x, height);
        }
        surface.pen.globalAlpha = 1;
    }

    /**
     * For each slot, the bytes that are drawn below it.
     * @param {Float64Array} slots
     */
    bottomsOf(slots) {
        const bottoms = new Float64Array(slots.length);
        let bytes = 0;
        for (const slot of this.slotOrder) {
            bottoms[slot] = bytes;
            bytes += slots[slot];
        }
        return bottoms;
    }

    /**
     * Puts a block on top of its slot in each step of its life, and gives the level stretches of its upper edge.
     * @param {number} block
     * @param {Float64Array[]} tops for each step and slot, how high the blocks reach so far
     */
    stackBlock(block, tops) {
        const { bytes, born, died } = this.scene.device.blocks;
        const slot = this.scene.memory.slotOf[block];
        /** @type {{x: number, y: number, end: number}[]} */
        const edges = [];
        for (let index = 0; index < this.steps.length; index++) {
            const { x, moment } = this.steps[index];
            if (died[block] && moment >= died[block]) break;
            if (moment < born[block]) continue;
            tops[index][slot] += bytes[block];
            const y = Math.round(this.yOf(tops[index][slot]));
            const last = edges[edges.length - 1];
            if (last?.y === y) last.end = this.endOf(index);
            else edges.push({ x, y, end: this.endOf(index) });
        }
        return edges;
    }

    /** @param {Surface} surface */
    draw(surface) {
        this.drawGrid(surface);
        surface.pen.save();
        surface.pen.beginPath();
        surface.pen.rect(GUTTER, TOP, this.width, this.height - TOP);
        surface.pen.clip();
        this.drawBands(surface);
        if (this.showsBlocks && !this.scene.prediction) this.drawBlocks(surface);
        surface.pen.restore();
    }
}
