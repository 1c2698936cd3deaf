// One process and device, seen through the state: the axis, the window and the selected moment.
import { formatCount, formatDuration } from "./format.js";
import { Memory } from "./memory.js";
import { NOTHING_SELECTED, state, update } from "./state.js";

export const KERNEL = 5;
export const COPY = 6;
export const FILL = 7;

export class Scene {
    /** @param {Process} process @param {Device} device @param {Record<string, string>} colors */
    constructor(process, device, colors) {
        this.process = process;
        this.device = device;
        this.colors = colors;
        this.memory = new Memory(process, device);
        /**
         * Null while there is no search.
         * @type {import("./search.js").Matches | null}
         */
        this.matches = null;
        const { lane, row, startNs, kind } = process.spans;
        /** @type {Map<number, number[]>} */
        const byRow = new Map(
            device.lanes.flatMap((id) =>
                Array.from({ length: process.lanes[id].rows }, (_, depth) => [id * 16 + depth, []]),
            ),
        );
        for (let span = 0; span < lane.length; span++) byRow.get(lane[span] * 16 + row[span])?.push(span);
        this.rows = [...byRow].map(([key, spans]) => ({
            label: key % 16 ? "" : process.lanes[key >> 4].label,
            spans,
            starts: Float64Array.from(spans, (span) => startNs[span]),
        }));
        /** Kernels, copies and fills, by start. */
        this.work = this.rows
            .flatMap(({ spans }) => spans.filter((span) => kind[span] >= KERNEL && kind[span] <= FILL))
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
        const start = Math.max(first, Math.min((from + to - width) / 2, last - width));
        update(width < last - first ? { from: start, to: start + width } : { from: -1, to: -1 });
    }

    /** @param {number} position */
    momentAt(position) {
        return this.countsEvents
            ? Math.max(0, Math.min(Math.floor(position), this.memory.count))
            : this.memory.momentAt(position);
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
        return moment + (after > before ? Math.max(0, Math.min((timeNs - before) / (after - before), 1)) : 0);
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
        const at = Math.max(0, Math.min(moment, this.memory.count));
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
    frameLabel(frame) {
        return this.process.texts[this.process.frames.label[frame]];
    }
}
