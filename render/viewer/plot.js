// The plot of live memory, stacked by site. Each column shows its fullest moment, so no spike is lost.
import { DIMMED, GUTTER } from "./canvas.js";
import { formatBytes, roundStep } from "./format.js";
import { state } from "./state.js";

/** @typedef {import("./scene.js").Scene} Scene */
/** @typedef {import("./canvas.js").Surface} Surface */

const TOP = 20;
const BLOCKS_APPEAR_BELOW_EVENTS = 6000;
const LEAST_BLOCK_PIXELS = 3;

export class Plot {
    /** @param {Scene} scene @param {number} width of the canvas @param {number} height of the plot */
    constructor(scene, width, height) {
        this.scene = scene;
        this.width = Math.max(Math.floor(width) - GUTTER - 12, 1);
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
        this.fullBytes = highest * 1.04;
        const isMagnified = state.low >= 0 && state.high > state.low;
        this.lowBytes = isMagnified ? state.low : 0;
        this.spanBytes = isMagnified ? state.high - state.low : this.fullBytes;
        this.showsBlocks = this.last - this.first <= BLOCKS_APPEAR_BELOW_EVENTS;
        this.leastBlockBytes = (LEAST_BLOCK_PIXELS * this.spanBytes) / (height - TOP);
        this.slotOrder = scene.device.order.flatMap((band) => [2 * band, 2 * band + 1]);
    }

    /** @param {number} x */
    positionAt(x) {
        return this.from + ((x - GUTTER) / this.width) * (this.to - this.from);
    }

    /** @param {number} position */
    xOf(position) {
        return GUTTER + ((position - this.from) / (this.to - this.from)) * this.width;
    }

    /** @param {number} bytes */
    yOf(bytes) {
        return this.height - ((bytes - this.lowBytes) / this.spanBytes) * (this.height - TOP);
    }

    /** @param {number} y */
    bytesAt(y) {
        return this.lowBytes + ((this.height - y) / (this.height - TOP)) * this.spanBytes;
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
     * The moment, band and block under a point. In a band, blocks large enough to see come first.
     * @param {number} x
     * @param {number} y
     */
    hit(x, y) {
        const { memory, device } = this.scene;
        const { moment, slots } = this.stepAt(x);
        let below = this.bytesAt(y);
        for (const slot of this.slotOrder) {
            if (below >= slots[slot]) {
                below -= slots[slot];
                continue;
            }
            const live = this.showsBlocks
                ? memory.blocksWhere((block) => memory.slotOf[block] === slot && memory.isLive(block, moment))
                : [];
            const isSmall = (/** @type {number} */ block) => Number(device.blocks.bytes[block] < this.leastBlockBytes);
            const block = live
                .sort((a, b) => isSmall(a) - isSmall(b))
                .find((each) => {
                    below -= device.blocks.bytes[each];
                    return below < 0;
                });
            return { moment, band: slot >> 1, bandBytes: slots[slot & ~1] + slots[slot | 1], block: block ?? -1 };
        }
        return { moment, band: -1, bandBytes: 0, block: -1 };
    }

    /** @param {Surface} surface */
    drawGrid(surface) {
        const unit = Math.floor(Math.log2(Math.max((this.lowBytes + this.spanBytes) / 2, 1)) / 10);
        const step = roundStep(Math.max(this.spanBytes / 6, 1) / 1024 ** unit);
        const stepBytes = step * 1024 ** unit;
        for (
            let tick = Math.ceil(this.lowBytes / stepBytes);
            tick * stepBytes <= this.lowBytes + this.spanBytes;
            tick++
        ) {
            const y = Math.round(this.yOf(tick * stepBytes));
            surface.box("grid", GUTTER, y - 1, this.width, 1);
            const label = tick
                ? `${Number((tick * step).toPrecision(9))} ${["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"][unit]}`
                : "0";
            surface.text("muted", label, GUTTER - 8, y + (tick ? 3 : 0), "right");
        }
    }

    /** @param {Surface} surface */
    drawBands(surface) {
        const { pen } = surface;
        const bases = new Float64Array(this.steps.length);
        for (const slot of this.slotOrder) {
            pen.fillStyle = this.scene.device.bands[slot >> 1].color;
            pen.globalAlpha = slot & 1 ? DIMMED : 1;
            this.steps.forEach(({ x, slots }, index) => {
                const bottom = Math.round(this.yOf(bases[index]));
                bases[index] += slots[slot];
                const top = Math.round(this.yOf(bases[index]));
                if (top < bottom) pen.fillRect(x, top, this.endOf(index) - x, bottom - top);
            });
        }
        pen.globalAlpha = 1;
        pen.beginPath();
        this.steps.forEach(({ x, moment }, index) => {
            const y = Math.round(this.yOf(this.scene.memory.reservedAt(moment))) - 0.5;
            pen.lineTo(x, y);
            pen.lineTo(this.endOf(index), y);
        });
        pen.strokeStyle = surface.color("ink");
        pen.stroke();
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
        const tops = this.steps.map(({ slots }) => {
            const bases = new Float64Array(slots.length);
            this.slotOrder.reduce((base, slot) => {
                bases[slot] = base;
                return base + slots[slot];
            }, 0);
            return bases;
        });
        const [paper, ink] = [surface.color("paper"), surface.color("ink")];
        for (const block of shown) {
            const slot = memory.slotOf[block];
            surface.pen.fillStyle = block === state.block ? ink : paper;
            surface.pen.globalAlpha = 0.55;
            let run = { x: 0, y: -1, end: 0 };
            const finish = () =>
                run.y >= 0 &&
                surface.pen.fillRect(
                    run.x,
                    run.y,
                    run.end - run.x,
                    block === state.block ? (bytes[block] / this.spanBytes) * (this.height - TOP) : 1,
                );
            for (
                let index = 0;
                index < this.steps.length && (!died[block] || this.steps[index].moment < died[block]);
                index++
            ) {
                if (this.steps[index].moment < born[block]) continue;
                tops[index][slot] += bytes[block];
                const y = Math.round(this.yOf(tops[index][slot]));
                if (y !== run.y) {
                    finish();
                    run = { x: this.steps[index].x, y, end: 0 };
                }
                run.end = this.endOf(index);
            }
            finish();
        }
        surface.pen.globalAlpha = 1;
    }

    /**
     * @param {Surface} surface
     * @param {number} position
     * @param {string} color
     * @param {string} label
     * @param {boolean} onLeft
     */
    drawMark(surface, position, color, label, onLeft = false) {
        const x = Math.floor(this.xOf(position));
        if (x < GUTTER - 1 || x > GUTTER + this.width) return false;
        const flips = onLeft ? x > GUTTER + 120 : x > GUTTER + this.width - 120;
        surface.box(color, x, 3, 1, this.height - 3);
        surface.text(color, label, x + (flips ? -5 : 6), color === "alert" ? 26 : 12, flips ? "right" : "left");
        return true;
    }

    /** @param {Surface} surface */
    draw(surface) {
        const { scene } = this;
        const { device, process } = scene;
        this.drawGrid(surface);
        surface.pen.save();
        surface.pen.beginPath();
        surface.pen.rect(GUTTER, TOP, this.width, this.height - TOP);
        surface.pen.clip();
        this.drawBands(surface);
        if (this.showsBlocks) this.drawBlocks(surface);
        surface.pen.restore();
        process.pauses.startNs.forEach((startNs, index) => {
            const [left, right] = [startNs, process.pauses.endNs[index]].map((time) =>
                Math.max(GUTTER, Math.min(this.xOf(scene.positionAt(time)), GUTTER + this.width)),
            );
            surface.box("paper", left, TOP, right - left, this.height - TOP, 0.7);
            if (right - left > 90) surface.text("muted", "not recording", (left + right) / 2, TOP + 14, "center");
        });
        if (device.hasHistory && device.peakEvents >= 0)
            this.drawMark(surface, scene.positionOf(device.peakEvents), "ink", `peak ${formatBytes(device.peakBytes)}`);
        let labelled = false;
        for (const timeNs of device.failures.timeNs)
            if (timeNs >= process.historyStartNs)
                labelled =
                    this.drawMark(surface, scene.positionAt(timeNs), "alert", labelled ? "" : "out of memory", true) ||
                    labelled;
    }
}
