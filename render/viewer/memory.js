// Sums over one device's history. A moment is the number of events that have happened.
import { countUpTo } from "./format.js";

export const ALLOC = 0;
export const FREE = 1;
export const SEGMENT_ALLOC = 3;
export const SEGMENT_FREE = 4;
/** Two for each band: its blocks that the search matches, then those that it dims. */
export const SLOTS = 20;
const STRIDE = 64;

export class Memory {
    /** @param {Process} process @param {Device} device */
    constructor(process, device) {
        this.process = process;
        this.device = device;
        this.count = device.events.kind.length;
        this.levels = new Float64Array(this.count + 1);
        this.levels[0] = device.startBytes;
        for (let i = 0; i < this.count; i++) this.levels[i + 1] = this.levels[i] + this.change(i);
        this.fine = this.summarize(STRIDE);
        this.coarse = this.summarize(STRIDE * STRIDE);
        this.slotOf = new Uint8Array(device.blocks.bytes.length);
        this.checkpoints = new Float64Array((Math.floor(this.count / STRIDE) + 1) * SLOTS);
        this.dimAllBut(null);
    }

    /** @param {number} event */
    change(event) {
        const kind = this.device.events.kind[event];
        if (kind > FREE) return 0;
        const bytes = this.device.blocks.bytes[this.device.events.subject[event]];
        return kind === ALLOC ? bytes : -bytes;
    }

    /**
     * The fullest moment of each run of `stride`.
     * @param {number} stride
     */
    summarize(stride) {
        const best = new Uint32Array(Math.floor(this.count / stride) + 1);
        for (let moment = 0; moment <= this.count; moment++) {
            const run = Math.floor(moment / stride);
            if (moment % stride === 0 || this.levels[moment] > this.levels[best[run]]) best[run] = moment;
        }
        return best;
    }

    /** @param {number} block */
    siteOf(block) {
        return this.process.stacks.site[this.device.blocks.stack[block]];
    }

    /** @param {number} site */
    colorOf(site) {
        return this.device.bands[this.device.bandOfSite[site]]?.color ?? "transparent";
    }

    /** @param {((block: number) => boolean) | null} matches */
    dimAllBut(matches) {
        const { blocks, events, bandOfSite } = this.device;
        const sums = new Float64Array(SLOTS);
        for (let block = 0; block < this.slotOf.length; block++) {
            this.slotOf[block] = 2 * bandOfSite[this.siteOf(block)] + (matches && !matches(block) ? 1 : 0);
            if (!blocks.born[block]) sums[this.slotOf[block]] += blocks.bytes[block];
        }
        for (let i = 0; i <= this.count; i++) {
            if (i % STRIDE === 0) this.checkpoints.set(sums, (i / STRIDE) * SLOTS);
            if (i < this.count && events.kind[i] <= FREE)
                sums[this.slotOf[events.subject[i]]] += this.levels[i + 1] - this.levels[i];
        }
    }

    /** @param {number} moment */
    slotsAt(moment) {
        const { kind, subject } = this.device.events;
        const run = Math.floor(moment / STRIDE);
        const sums = this.checkpoints.slice(run * SLOTS, (run + 1) * SLOTS);
        for (let i = run * STRIDE; i < moment; i++)
            if (kind[i] <= FREE) sums[this.slotOf[subject[i]]] += this.levels[i + 1] - this.levels[i];
        return sums;
    }

    /**
     * The first of the fullest moments from `first` to `last`.
     * @param {number} first
     * @param {number} last
     */
    fullest(first, last) {
        let best = first;
        for (let at = first; at <= last; ) {
            const fits = (/** @type {number} */ stride) => at % stride === 0 && at + stride - 1 <= last;
            const stride = fits(STRIDE * STRIDE) ? STRIDE * STRIDE : fits(STRIDE) ? STRIDE : 1;
            const candidate = stride === 1 ? at : (stride === STRIDE ? this.fine : this.coarse)[at / stride];
            if (this.levels[candidate] > this.levels[best]) best = candidate;
            at += stride;
        }
        return best;
    }

    /** @param {number} moment */
    reservedAt(moment) {
        return moment ? this.device.events.reservedBytes[moment - 1] : this.device.startReservedBytes;
    }

    /** @param {number} timeNs */
    momentAt(timeNs) {
        return countUpTo(this.device.events.timeNs, timeNs);
    }

    /** @param {number} moment */
    timeOf(moment) {
        return moment ? this.device.events.timeNs[moment - 1] : this.process.historyStartNs;
    }

    /**
     * `born` and `died` are moments; 0 means before the history, and never.
     * @param {number} block
     * @param {number} moment
     */
    isLive(block, moment) {
        const { born, died } = this.device.blocks;
        return born[block] <= moment && (!died[block] || died[block] > moment);
    }

    /** @param {(block: number) => boolean} wanted */
    blocksWhere(wanted) {
        const found = [];
        for (let block = 0; block < this.slotOf.length; block++) if (wanted(block)) found.push(block);
        return found;
    }

    /** @param {number[]} blocks */
    byStack(blocks) {
        /** @type {Map<number, Share>} */
        const shares = new Map();
        for (const block of blocks) {
            const stack = this.device.blocks.stack[block];
            const share = shares.get(stack) ?? { stack, bytes: 0, blocks: 0 };
            share.bytes += this.device.blocks.bytes[block];
            share.blocks++;
            shares.set(stack, share);
        }
        return [...shares.values()];
    }

    /**
     * A negative moment is a peak that the timeline no longer holds.
     * @param {number} moment
     * @returns {Share[]}
     */
    liveByStack(moment) {
        if (moment >= 0) return this.byStack(this.blocksWhere((block) => this.isLive(block, moment)));
        const { stack, bytes, blocks } = this.device.atPeak;
        return Array.from(stack, (id, row) => ({ stack: id, bytes: bytes[row], blocks: blocks[row] }));
    }

    /**
     * Largest first; each has its site's largest stack.
     * @param {Share[]} stacks
     */
    bySite(stacks) {
        /** @type {Map<number, Share & {site: number}>} */
        const sites = new Map();
        for (const share of [...stacks].sort((a, b) => b.bytes - a.bytes)) {
            const site = this.process.stacks.site[share.stack];
            const sum = sites.get(site) ?? { site, stack: share.stack, bytes: 0, blocks: 0 };
            sum.bytes += share.bytes;
            sum.blocks += share.blocks;
            sites.set(site, sum);
        }
        return [...sites.values()].sort((a, b) => b.bytes - a.bytes);
    }
}

/** @param {{bytes: number}[]} shares */
export function totalBytes(shares) {
    return shares.reduce((sum, share) => sum + share.bytes, 0);
}
