// One process and device, seen through the state: the axis, the window and the selected moment.
import { Facts } from "./facts.js";
import { NO_FOLDS, positionOfTime, timeAtPosition } from "./folds.js";
import { DISPLAY_FOLDED, DISPLAY_NOTE, HIDDEN_SPAN, SPAN_COPY, SPAN_FILL, SPAN_KERNEL } from "./generated/constants.js";
import { Memory } from "./memory.js";
import { clamp, countUpTo } from "./numbers.js";
import { Sketch } from "./sketch.js";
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
        this.memory = device.sketch ? new Sketch(process, device) : new Memory(process, device);
        this.facts = new Facts(process, device);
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

    /** The name of the colouring. One that the address asks for may be of another process. */
    get by() {
        const asked = Object.hasOwn(this.device.colorings, state.by) ? this.device.colorings[state.by] : null;
        return asked && !asked.obstacle ? state.by : this.device.firstColoring;
    }

    get coloring() {
        return this.device.colorings[this.by];
    }

    get hasBlocks() {
        return this.coloring.bands.length > 0;
    }

    get prediction() {
        return this.device.predictions.find(({ set }) => set === state.remedies);
    }

    get countsEvents() {
        if (!this.memory.count || this.device.sketch) return false;
        return state.axis === "events" || !this.device.hasTime;
    }

    get folds() {
        return state.fold && !this.countsEvents ? this.device.timeFolds : NO_FOLDS;
    }

    /** All that the timeline holds, in the axis's units. */
    get extent() {
        const margin = Math.ceil(this.memory.count / 100);
        if (this.countsEvents) return [0, this.memory.count + margin];
        return [this.positionAt(this.device.fromNs), this.positionAt(this.device.toNs)];
    }

    /** The address has times and not positions, so that it means the same whether or not the axis is folded. */
    get window() {
        if (state.from < 0 || state.to <= state.from) return this.extent;
        return [positionOfTime(this.folds, state.from), positionOfTime(this.folds, state.to)];
    }

    /** @param {number} from @param {number} to */
    show(from, to) {
        const [first, last] = this.extent;
        const width = Math.min(Math.max(to - from, this.countsEvents ? 8 : 100), last - first);
        const start = clamp((from + to - width) / 2, first, last - width);
        if (width >= last - first) update({ from: -1, to: -1 });
        else update({ from: timeAtPosition(this.folds, start), to: timeAtPosition(this.folds, start + width) });
    }

    /** @param {number} position */
    momentAt(position) {
        if (this.countsEvents) return clamp(Math.floor(position), 0, this.memory.count);
        return this.memory.momentAt(timeAtPosition(this.folds, position));
    }

    /** @param {number} moment */
    positionOf(moment) {
        if (this.countsEvents) return moment;
        return positionOfTime(this.folds, Math.max(this.memory.timeOf(moment), this.device.fromNs));
    }

    /** @param {number} position */
    timeAt(position) {
        if (!this.countsEvents) return timeAtPosition(this.folds, position);
        const moment = this.momentAt(position);
        const [before, after] = this.timesAround(moment);
        return before + (after - before) * Math.min(position - moment, 1);
    }

    /** @param {number} timeNs */
    positionAt(timeNs) {
        if (!this.countsEvents) return positionOfTime(this.folds, timeNs);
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
        return state.at >= 0 ? Math.min(state.at, this.memory.count) : this.peakMoment;
    }

    get peakMoment() {
        const { sketch, peakEvents } = this.device;
        return sketch && peakEvents >= 0 ? this.memory.fullest(0, this.memory.count) : peakEvents;
    }

    get timeNs() {
        if (state.time >= 0) return state.time;
        return this.moment === this.peakMoment ? this.device.peakNs : this.memory.timeOf(this.moment);
    }

    /** @param {number} moment @param {number} timeNs */
    describe(moment, timeNs = this.memory.timeOf(moment)) {
        return this.device.hasTime ? formatDuration(timeNs) : `entry ${formatCount(timeNs)}`;
    }

    get momentLabel() {
        if (!this.device.hasHistory) return "when the snapshot was taken";
        const when = this.describe(this.moment, this.timeNs);
        return this.moment === this.peakMoment ? `at the peak, ${when}` : `at ${when}`;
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

    /**
     * The place, among the device's steps, of the last that had begun by then; or -1.
     * @param {number} timeNs
     */
    stepAt(timeNs) {
        return countUpTo(this.device.steps.fromNs, timeNs) - 1;
    }

    /**
     * Zooms to a stretch of time, and selects its fullest moment.
     * @param {number} fromNs
     * @param {number} toNs
     */
    showStretch(fromNs, toNs) {
        const [first, last] = [this.memory.momentAt(fromNs), this.memory.momentAt(toNs - 1)];
        const at = this.memory.fullest(first, Math.max(first, last));
        update({ ...NOTHING_SELECTED, at, time: this.memory.timeOf(at) < fromNs ? fromNs : -1 });
        const [from, to] = [this.positionAt(fromNs), this.positionAt(toNs)];
        this.show(from - (to - from) / 30, to + (to - from) / 30);
    }

    /** @param {number} place among the device's steps */
    showStep(place) {
        const { fromNs, toNs } = this.device.steps;
        const step = clamp(place, 0, fromNs.length - 1);
        if (fromNs.length) this.showStretch(fromNs[step], toNs[step]);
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
