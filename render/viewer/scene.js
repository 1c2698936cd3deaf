// One process and device, seen through the state: the axis, the window and the selected moment.
import { DISPLAY_FOLDED, DISPLAY_NOTE, HIDDEN_SPAN, SPAN_COPY, SPAN_FILL, SPAN_KERNEL } from "./generated/constants.js";
import { Memory } from "./memory.js";
import { clamp } from "./numbers.js";
import { NOTHING_SELECTED, state, update } from "./state.js";
import { formatCount, formatDuration } from "./units.js";

/** @param {number} kind of a span */
export function isGpuWork(kind) {
    return kind === SPAN_KERNEL || kind === SPAN_COPY || kind === SPAN_FILL;
}

/**
 * The rows beneath the plot, from the top down. The first of each lane bears its label.
 * @param {Process} process
 * @param {Device} device
 */
function laneRows(process, device) {
    const { lane, row, startNs } = process.spans;
    /** @type {Map<number, number[][]>} */
    const rowsOfLane = new Map();
    for (const id of device.lanes)
        rowsOfLane.set(
            id,
            Array.from({ length: process.lanes[id].rows }, () => []),
        );
    for (let span = 0; span < lane.length; span++)
        if (row[span] !== HIDDEN_SPAN) rowsOfLane.get(lane[span])?.[row[span]]?.push(span);
    return [...rowsOfLane].flatMap(([id, rows]) =>
        rows.map((spans, depth) => ({
            label: depth === 0 ? process.lanes[id].label : "",
            spans,
            starts: Float64Array.from(spans, (span) => startNs[span]),
        })),
    );
}

export class Scene {
    /** @param {Process} process @param {Device} device */
    constructor(process, device) {
        this.process = process;
        this.device = device;
        this.memory = new Memory(process, device);
        /**
         * Null while there is no search.
         * @type {import("./search.js").Matches | null}
         */
        this.matches = null;
        this.rows = laneRows(process, device);
        /** Kernels, copies and fills, by start. */
        this.work = this.rows
            .flatMap(({ spans }) => spans.filter((span) => isGpuWork(process.spans.kind[span])))
            .sort((a, b) => a - b);
    }

    get countsEvents() {
        return this.memory.count > 0 && (state.axis === "events" || !this.device.hasTime);
    }

    /** All that the timeline holds, in the axis's units. */
    get extent() {
        const margin = Math.ceil(this.memory.count / 100);
        return this.countsEvents ? [0, this.memory.count + margin] : [this.device.fromNs, this.device.toNs];
    }

    get window() {
        return state.from >= 0 && state.to > state.from ? [state.from, state.to] : this.extent;
    }

    /** @param {number} from @param {number} to */
    show(from, to) {
        const [first, last] = this.extent;
        const width = Math.min(Math.max(to - from, this.countsEvents ? 8 : 100), last - first);
        const start = clamp((from + to - width) / 2, first, last - width);
        update(width < last - first ? { from: start, to: start + width } : { from: -1, to: -1 });
    }

    /** @param {number} position */
    momentAt(position) {
        return this.countsEvents ? clamp(Math.floor(position), 0, this.memory.count) : this.memory.momentAt(position);
    }

    /** @param {number} moment */
    positionOf(moment) {
        return this.countsEvents ? moment : Math.max(this.memory.timeOf(moment), this.device.fromNs);
    }

    /** @param {number} position */
    timeAt(position) {
        if (!this.countsEvents) return position;
        const moment = this.momentAt(position);
        const [before, after] = this.timesAround(moment);
        return before + (after - before) * Math.min(position - moment, 1);
    }

    /** @param {number} timeNs */
    positionAt(timeNs) {
        if (!this.countsEvents) return timeNs;
        const moment = this.memory.momentAt(timeNs);
        const [before, after] = this.timesAround(moment);
        if (after <= before) return moment;
        return moment + clamp((timeNs - before) / (after - before), 0, 1);
    }

    /** @param {number} moment */
    timesAround(moment) {
        return [
            this.memory.timeOf(moment),
            moment < this.memory.count ? this.memory.timeOf(moment + 1) : this.process.endNs,
        ];
    }

    /** The peak until another is chosen; negative if that is older than the timeline. */
    get moment() {
        return state.at >= 0 ? Math.min(state.at, this.memory.count) : this.device.peakEvents;
    }

    get timeNs() {
        if (state.time >= 0) return state.time;
        return this.moment < 0 ? this.device.peakNs : this.memory.timeOf(this.moment);
    }

    /** @param {number} moment @param {number} timeNs */
    describe(moment, timeNs = this.memory.timeOf(moment)) {
        return this.device.hasTime ? formatDuration(timeNs) : `entry ${formatCount(timeNs)}`;
    }

    get momentLabel() {
        if (!this.device.hasHistory) return "when the snapshot was taken";
        const when = this.describe(this.moment, this.timeNs);
        return this.moment === this.device.peakEvents ? `at the peak, ${when}` : `at ${when}`;
    }

    /**
     * Selects a moment, and pans to it if it is out of sight.
     * @param {number} moment
     * @param {Partial<State>} more
     */
    goTo(moment, more = {}) {
        const at = clamp(moment, 0, this.memory.count);
        update({ ...NOTHING_SELECTED, at, ...more });
        const [from, to] = this.window;
        const position = state.time >= 0 ? this.positionAt(state.time) : this.positionOf(at);
        if (position < from || position > to) this.show(position - (to - from) / 2, position + (to - from) / 2);
    }

    /** @param {number} span */
    selectSpan(span) {
        const time = this.process.spans.startNs[span];
        this.goTo(this.memory.momentAt(time), { time, span });
    }

    /** @param {number} span */
    spanName(span) {
        return this.process.texts[this.process.spans.name[span]];
    }

    /** @param {number} span */
    isSpanDimmed(span) {
        return this.matches !== null && !this.matches.texts[this.process.spans.name[span]];
    }

    /**
     * The call that queued a span of GPU work, or -1.
     * @param {number} span
     */
    launchOf(span) {
        const distance = this.process.spans.callDistance[span];
        return distance ? span - distance : -1;
    }

    /** @param {number} fromNs @param {number} toNs */
    workDuring(fromNs, toNs) {
        const { startNs, lengthNs } = this.process.spans;
        return this.work.filter((span) => startNs[span] <= toNs && startNs[span] + lengthNs[span] >= fromNs);
    }

    /**
     * Innermost first.
     * @param {number} stack
     */
    framesOf(stack) {
        const { first, frames } = this.process.stacks;
        return Array.from(frames.subarray(first[stack], first[stack + 1]));
    }

    /** @param {number} frame */
    isFolded(frame) {
        return this.process.frames.display[frame] === DISPLAY_FOLDED;
    }

    /** @param {number} frame */
    isNote(frame) {
        return this.process.frames.display[frame] === DISPLAY_NOTE;
    }

    /** @param {number} frame */
    frameLabel(frame) {
        return this.process.texts[this.process.frames.label[frame]];
    }
}
