// The map of segments and their blocks, by address, at the selected moment.
import { addressOf, asNumber, bytesBetween, formatAddress } from "./address.js";
import { DIMMED, Surface, showTooltip } from "./canvas.js";
import { element, link, note } from "./dom.js";
import { EVENT_SEGMENT_ALLOC, EVENT_SEGMENT_FREE, MEMORY_MAPPED, MEMORY_SAMPLED } from "./generated/constants.js";
import { isDimmedSlot, totalBytes } from "./memory.js";
import { clamp, countUpTo } from "./numbers.js";
import { poolCharts } from "./pool_charts.js";
import { select, state } from "./state.js";
import { describeBlock } from "./tensors.js";
import { counted, formatBytes } from "./units.js";

/** @typedef {import("./scene.js").Scene} Scene */
/**
 * @typedef {object} Segment
 * @property {import("./address.js").Address} address
 * @property {number} bytes
 * @property {number} flags
 * @property {number} pool
 * @property {number} used
 * @property {{block: number, offset: number}[]} blocks
 */

const LINE_HEIGHT = 18;
const MOST_SEGMENTS_DRAWN = 20000;

/**
 * By address, with no blocks in them yet. Mapped pieces that touch are one segment.
 * @param {Device["segments"]} pieces sorted by address
 * @param {number} moment
 */
function poolSegmentsAt(pieces, moment) {
    /** @type {Segment[]} */
    const segments = [];
    pieces.bytes.forEach((bytes, row) => {
        const isGone = pieces.died[row] && pieces.died[row] <= moment;
        if (pieces.born[row] > moment || isGone) return;
        const address = addressOf(pieces, row);
        const flags = pieces.flags[row];
        const last = segments.at(-1);
        const areBothMapped = last && last.flags & MEMORY_MAPPED && flags & MEMORY_MAPPED;
        if (areBothMapped && bytesBetween(last.address, address) === last.bytes) last.bytes += bytes;
        else segments.push({ address, bytes, flags, pool: pieces.pool[row], used: 0, blocks: [] });
    });
    return segments;
}

/** @param {Scene} scene @param {number} moment */
function segmentsAt(scene, moment) {
    const { blocks } = scene.device;
    const pooled = poolSegmentsAt(scene.device.segments, moment);
    const starts = pooled.map(({ address }) => asNumber(address));
    const sampled = pooled.filter(({ flags }) => flags & MEMORY_SAMPLED);
    /** @param {import("./address.js").Address} address @param {number} pool @returns {Segment | undefined} */
    const segmentHolding = (address, pool) => {
        const nearest = pooled[countUpTo(starts, asNumber(address)) - 1];
        if (nearest && bytesBetween(nearest.address, address) < nearest.bytes) return nearest;
        return sampled.find((segment) => segment.pool === pool) ?? sampled[0];
    };
    const all = [...pooled];
    for (const block of scene.memory.liveBlocks(moment)) {
        const address = addressOf(blocks, block);
        const bytes = blocks.bytes[block] + blocks.padding[block];
        const pool = blocks.pool[block];
        let segment = blocks.plain[block] ? undefined : segmentHolding(address, pool);
        if (!segment) {
            segment = { address, bytes, flags: 0, pool, used: 0, blocks: [] };
            all.push(segment);
        }
        // A sampled segment's address is made up, so its blocks are packed.
        const offset = segment.flags & MEMORY_SAMPLED ? segment.used : bytesBetween(segment.address, address);
        segment.blocks.push({ block, offset });
        segment.used += bytes;
    }
    return all.sort((a, b) => bytesBetween(b.address, a.address));
}

/**
 * Whether blocks that fill a quarter of it or less keep it from being given back. This repeats `segment_is_pinned`.
 * @param {Pick<Segment, "bytes" | "used" | "flags" | "blocks">} segment
 */
export function isPinned({ bytes, used, flags, blocks }) {
    return blocks.length > 0 && used <= bytes / 4 && !(flags & (MEMORY_SAMPLED | MEMORY_MAPPED));
}

/**
 * Segments flow like words, and one that is longer than a line wraps.
 * @param {Segment[]} segments
 * @param {number} width
 */
function flow(segments, width) {
    const lines = clamp(Math.ceil(Math.sqrt(segments.length)), 3, 22);
    const scale = (lines * width) / Math.max(totalBytes(segments), 1);
    let at = 0;
    return segments.map((segment) => {
        const length = Math.max(segment.bytes * scale, 4);
        if (length <= width && (at % width) + length > width) at = Math.ceil(at / width) * width;
        const start = at;
        at += length + 3;
        return { segment, start, length };
    });
}

/** @param {Scene} scene @param {HTMLElement} canvas @param {Segment[]} segments */
function drawMap(scene, canvas, segments) {
    const width = canvas.clientWidth;
    const placed = flow(segments.slice(0, MOST_SEGMENTS_DRAWN), width);
    const end = placed[placed.length - 1];
    const surface = new Surface(canvas, Math.ceil((end.start + end.length) / width) * LINE_HEIGHT);
    /**
     * Draws along the lines, wrapping at their ends.
     * @param {string} color
     * @param {number} start
     * @param {number} length
     * @param {number} inset
     * @param {number} [opacity]
     */
    const stretch = (color, start, length, inset, opacity) => {
        for (let at = start; at < start + length; at = (Math.floor(at / width) + 1) * width)
            surface.box(
                color,
                at % width,
                Math.floor(at / width) * LINE_HEIGHT + inset,
                Math.min(start + length - at, width - (at % width)),
                LINE_HEIGHT - 3 - 2 * inset,
                opacity,
            );
    };
    const { bytes } = scene.device.blocks;
    for (const { segment, start, length } of placed) {
        stretch(isPinned(segment) ? "alert" : "muted", start, length, 0);
        stretch("paper", start + 1, length - 2, 1);
        for (const { block, offset } of segment.blocks) {
            const scale = (length - 2) / segment.bytes;
            const size = Math.min(bytes[block] * scale, length - 2);
            const shown = Math.max(size > 4 ? size - 1 : size, isPinned(segment) ? 2 : 0.3);
            const color = block === state.block ? "ink" : scene.memory.colorOf(block);
            stretch(
                color,
                start + 1 + Math.min(offset * scale, length - 2 - shown),
                shown,
                1,
                isDimmedSlot(scene.memory.slotOf[block]) ? DIMMED : 1,
            );
        }
    }
    listenToMap(scene, canvas, placed, width);
}

/** @param {Scene} scene @param {HTMLElement} canvas @param {ReturnType<typeof flow>} placed @param {number} width */
function listenToMap(scene, canvas, placed, width) {
    const { bytes } = scene.device.blocks;
    const find = (/** @type {MouseEvent} */ event) => {
        const at = Math.floor(event.offsetY / LINE_HEIGHT) * width + event.offsetX;
        const place = placed.find(({ start, length }) => at >= start && at <= start + length);
        if (!place) return {};
        const perPixel = place.segment.bytes / place.length;
        const offset = (at - place.start) * perPixel;
        const within = (/** @type {number} */ slack) =>
            place.segment.blocks.find(
                (each) => offset >= each.offset - slack && offset < each.offset + bytes[each.block] + slack,
            );
        return { segment: place.segment, block: (within(0) ?? within(3 * perPixel))?.block };
    };
    canvas.onpointerleave = (event) => showTooltip(event, []);
    canvas.onclick = (event) => select({ block: find(event).block ?? -1 });
    canvas.onpointermove = (event) => {
        const { segment, block } = find(event);
        if (!segment) return showTooltip(event, []);
        const where =
            scene.device.hasAddresses && !(segment.flags & MEMORY_SAMPLED)
                ? ` at ${formatAddress(segment.address)}`
                : "";
        showTooltip(event, [
            `${formatBytes(segment.bytes)} segment${where}, ${formatBytes(segment.used)} in use ${scene.process.texts[segment.pool]}`,
            block === undefined
                ? "a hole"
                : `${describeBlock(scene, block)}: ${scene.process.sites[scene.memory.siteOf(block)]}`,
        ]);
    };
}

/** @param {Scene} scene @param {number} moment */
function stepper(scene, moment) {
    const { kind } = scene.device.events;
    const toSegmentEvent = (/** @type {number} */ direction) => () => {
        let at = moment + direction;
        while (
            at > 0 &&
            at < kind.length &&
            kind[at - 1] !== EVENT_SEGMENT_ALLOC &&
            kind[at - 1] !== EVENT_SEGMENT_FREE
        )
            at += direction;
        scene.goTo(at);
    };
    const slider = /** @type {HTMLInputElement} */ (
        element("input", { type: "range", id: "entry", min: 0, max: kind.length, value: moment, "aria-label": "Entry" })
    );
    slider.addEventListener("change", () => scene.goTo(Number(slider.value)));
    const button = (/** @type {string} */ id, /** @type {string} */ text, /** @type {() => void} */ action) =>
        link(text, action, { id, class: "" });
    return element(
        "div",
        { class: "stepper" },
        button("back-segment", "« segment", toSegmentEvent(-1)),
        button("back", "‹ entry", () => scene.goTo(moment - 1)),
        slider,
        button("on", "entry ›", () => scene.goTo(moment + 1)),
        button("on-segment", "segment »", toSegmentEvent(1)),
    );
}

/** @param {Scene} scene */
export function segmentsView(scene) {
    const moment = scene.moment < 0 ? scene.memory.count : scene.moment;
    const segments = segmentsAt(scene, moment);
    const box = element("div");
    if (scene.memory.count)
        box.append(
            ...poolCharts(scene),
            element("h3", {}, "By address, at the selected moment"),
            stepper(scene, moment),
        );
    if (scene.moment < 0) box.append(note("The timeline no longer holds the peak, so this is the end of the run."));
    if (!segments.length) {
        const none = `No memory was reserved ${scene.momentLabel}.`;
        box.append(note(scene.memory.knowsReserved ? none : "This file does not tell what was reserved."));
        return box;
    }
    const reserved = totalBytes(segments);
    const pinned = segments.filter(isPinned);
    const free = reserved - segments.reduce((sum, { used }) => sum + used, 0);
    const pinning = pinned.length
        ? ` Red outlines: ${counted(pinned.length, "segment")}, ${formatBytes(totalBytes(pinned))} in all, pinned by blocks that fill a quarter or less.`
        : "";
    const sampling = segments.some(({ flags }) => flags & MEMORY_SAMPLED)
        ? " Where only a pool's size is known, its blocks are drawn packed."
        : "";
    const canvas = element("canvas", {
        id: "map",
        "data-bytes": reserved,
        role: "img",
        "aria-label": "Segments by address",
    });
    box.append(
        note(
            `${counted(segments.length, "segment")}, ${formatBytes(reserved)} in all; the blank parts, ${formatBytes(Math.max(free, 0))}, are holes.${pinning}${sampling}`,
        ),
        canvas,
    );
    queueMicrotask(() => canvas.isConnected && drawMap(scene, canvas, segments));
    return box;
}
