// Sums over one device's history. A moment is the number of events that have happened.
import { EVENT_ALLOC, EVENT_FREE, MAX_BANDS } from "./generated/constants.js";
import { countUpTo } from "./numbers.js";

/** Bytes are summed in slots, two for each band: its blocks that the search matches, then those that it dims. */
export const SLOTS = 2 * MAX_BANDS;
/** The sums are kept at every so many moments, and so is the fullest moment between two of those. */
const STRIDE = 64;
const COARSE_STRIDE = STRIDE * STRIDE;

/** @param {number} band @param {boolean} isDimmed */
export function slotOfBand(band, isDimmed) {
    return 2 * band + (isDimmed ? 1 : 0);
}

/** @param {number} slot */
export function bandOfSlot(slot) {
    return Math.floor(slot / 2);
}

/** @param {number} slot */
export function isDimmedSlot(slot) {
    return slot % 2 === 1;
}

/** @param {number} kind of an event */
function changesLiveBytes(kind) {
    return kind === EVENT_ALLOC || kind === EVENT_FREE;
}

/** @param {Share} sum @param {Omit<Share, "stack">} part */
function addShare(sum, { bytes, blocks, band }) {
    sum.bytes += bytes;
    sum.blocks += blocks;
    if (sum.band !== band) sum.band = -1;
}

export class Memory {
    /** @param {Process} process @param {Device} device */
    constructor(process, device) {
        this.process = process;
        this.device = device;
        this.count = device.events.kind.length;
        /** Of the history. Any blocks after these are of a peak that it lacks. */
        this.blockCount = device.blocks.born.length;
        this.coloring = device.colorings[device.firstColoring];
        this.levels = new Float64Array(this.count + 1);
        this.levels[0] = device.startBytes;
        for (let i = 0; i < this.count; i++) this.levels[i + 1] = this.levels[i] + this.change(i);
        // Blocks lie in reserved memory, so a device that has blocks and never any of that is one whose file lacks it.
        this.knowsReserved =
            !device.peakBytes ||
            device.startReservedBytes > 0 ||
            device.events.reservedBytes.some((bytes) => bytes > 0);
        this.fine = this.summarize(STRIDE);
        this.coarse = this.summarize(COARSE_STRIDE);
        this.slotOf = new Uint8Array(device.blocks.bytes.length);
        this.checkpoints = new Float64Array((Math.floor(this.count / STRIDE) + 1) * SLOTS);
    }

    /** @param {number} event */
    change(event) {
        const kind = this.device.events.kind[event];
        if (!changesLiveBytes(kind)) return 0;
        const bytes = this.device.blocks.bytes[this.device.events.subject[event]];
        return kind === EVENT_ALLOC ? bytes : -bytes;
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

    /** @param {number} block */
    bandOf(block) {
        const { bandOfRow, bandOfSite } = this.coloring;
        return bandOfSite.length ? bandOfSite[this.siteOf(block)] : bandOfRow[block];
    }

    /** @param {number} band or a negative number, for blocks of several */
    colorOfBand(band) {
        return this.coloring.bands[band]?.color ?? "var(--grid)";
    }

    /** @param {number} block */
    colorOf(block) {
        return this.colorOfBand(this.bandOf(block));
    }

    /**
     * Sums the history by the bands of a colouring, with the blocks that do not match apart.
     * @param {Coloring} coloring
     * @param {((block: number) => boolean) | null} matches
     */
    recolor(coloring, matches) {
        const { blocks, events } = this.device;
        this.coloring = coloring;
        const sums = new Float64Array(SLOTS);
        for (let block = 0; block < this.slotOf.length; block++) {
            this.slotOf[block] = slotOfBand(this.bandOf(block), matches !== null && !matches(block));
            if (block < this.blockCount && !blocks.born[block]) sums[this.slotOf[block]] += blocks.bytes[block];
        }
        for (let i = 0; i <= this.count; i++) {
            if (i % STRIDE === 0) this.checkpoints.set(sums, (i / STRIDE) * SLOTS);
            if (i < this.count && changesLiveBytes(events.kind[i]))
                sums[this.slotOf[events.subject[i]]] += this.levels[i + 1] - this.levels[i];
        }
    }

    /** @param {number} moment */
    slotsAt(moment) {
        const { kind, subject } = this.device.events;
        const run = Math.floor(moment / STRIDE);
        const sums = this.checkpoints.slice(run * SLOTS, (run + 1) * SLOTS);
        for (let i = run * STRIDE; i < moment; i++)
            if (changesLiveBytes(kind[i])) sums[this.slotOf[subject[i]]] += this.levels[i + 1] - this.levels[i];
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
            let stride = 1;
            let candidate = at;
            if (fits(COARSE_STRIDE)) {
                stride = COARSE_STRIDE;
                candidate = this.coarse[at / stride];
            } else if (fits(STRIDE)) {
                stride = STRIDE;
                candidate = this.fine[at / stride];
            }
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

    /**
     * Of the history.
     * @param {(block: number) => boolean} wanted
     */
    blocksWhere(wanted) {
        const found = [];
        for (let block = 0; block < this.blockCount; block++) if (wanted(block)) found.push(block);
        return found;
    }

    /**
     * A negative moment is a peak that the timeline no longer holds. Its blocks may not be known.
     * @param {number} moment
     */
    liveBlocks(moment) {
        if (moment >= 0) return this.blocksWhere((block) => this.isLive(block, moment));
        return Array.from(this.device.peakBlocks.bytes, (_, row) => this.blockCount + row);
    }

    /** @param {number[]} blocks */
    byStack(blocks) {
        /** @type {Map<number, Share>} */
        const shares = new Map();
        for (const block of blocks) {
            const stack = this.device.blocks.stack[block];
            const band = this.bandOf(block);
            const share = shares.get(stack) ?? { stack, band, bytes: 0, blocks: 0 };
            addShare(share, { bytes: this.device.blocks.bytes[block], blocks: 1, band });
            shares.set(stack, share);
        }
        return [...shares.values()];
    }

    /**
     * The stacks of a peak are known even where its blocks are not.
     * @param {number} moment
     * @returns {Share[]}
     */
    liveByStack(moment) {
        if (moment >= 0 || this.device.peakBlocks.bytes.length) return this.byStack(this.liveBlocks(moment));
        const { stack, bytes, blocks } = this.device.atPeak;
        const bandOfStack = (/** @type {number} */ id) => this.coloring.bandOfSite[this.process.stacks.site[id]] ?? -1;
        return Array.from(stack, (id, row) => ({
            stack: id,
            band: bandOfStack(id),
            bytes: bytes[row],
            blocks: blocks[row],
        }));
    }

    /**
     * Null for a peak that cannot be split by this colouring.
     * @param {number} moment
     */
    liveByBand(moment) {
        const sums = this.coloring.bands.map(() => 0);
        if (moment >= 0) {
            const slots = this.slotsAt(moment);
            return sums.map((_, band) => slots[slotOfBand(band, false)] + slots[slotOfBand(band, true)]);
        }
        const blocks = this.liveBlocks(moment);
        for (const block of blocks) sums[this.bandOf(block)] += this.device.blocks.bytes[block];
        if (blocks.length) return sums;
        if (!this.coloring.bandOfSite.length) return null;
        for (const { band, bytes } of this.liveByStack(moment)) sums[band] += bytes;
        return sums;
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
            const sum = sites.get(site) ?? { ...share, site, bytes: 0, blocks: 0 };
            addShare(sum, share);
            sites.set(site, sum);
        }
        return [...sites.values()].sort((a, b) => b.bytes - a.bytes);
    }
}

/** @param {{bytes: number}[]} shares */
export function totalBytes(shares) {
    return shares.reduce((sum, share) => sum + share.bytes, 0);
}
