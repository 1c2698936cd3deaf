// The map of segments and their blocks, by address, at the selected moment.
import { DIMMED, Surface, showTooltip } from "./canvas.js";
import { counted, countUpTo, element, formatAddress, formatBytes, link, note } from "./format.js";
import { SEGMENT_ALLOC, SEGMENT_FREE, totalBytes } from "./memory.js";
import { state, update } from "./state.js";

/** @typedef {import("./scene.js").Scene} Scene */
/** @typedef {{high: number, low: number, bytes: number, flags: number, pool: number, stream: number, used: number, blocks: {block: number, offset: number}[]}} Segment */

const MAPPED = 2;
const SAMPLED = 4;
const LINE_HEIGHT = 18;

/** @param {{high: number, low: number}} from @param {number} high @param {number} low */
function offsetFrom(from, high, low) {
    return (high - from.high) * 2 ** 32 + (low - from.low);
}

/** @param {Scene} scene @param {number} moment */
function segmentsAt(scene, moment) {
    const { segments, blocks } = scene.device;
    /** @type {Segment[]} */
    const all = [];
    // The pieces come sorted by address.
    segments.bytes.forEach((bytes, row) => {
        if (segments.born[row] > moment || (segments.died[row] && segments.died[row] <= moment)) return;
        const last = all.at(-1);
        if (
            last &&
            last.flags & segments.flags[row] & MAPPED &&
            offsetFrom(last, segments.high[row], segments.low[row]) === last.bytes
        )
            last.bytes += bytes;
        else
            all.push({
                high: segments.high[row],
                low: segments.low[row],
                bytes,
                flags: segments.flags[row],
                pool: segments.pool[row],
                stream: segments.stream[row],
                used: 0,
                blocks: [],
            });
    });
    const pooled = all.slice();
    const starts = pooled.map(({ high, low }) => high * 2 ** 32 + low);
    const sampled = pooled.filter(({ flags }) => flags & SAMPLED);
    for (const block of scene.memory.blocksWhere((each) => scene.memory.isLive(each, moment))) {
        const [high, low, bytes] = [blocks.high[block], blocks.low[block], blocks.bytes[block] + blocks.padding[block]];
        let home = blocks.plain[block] ? undefined : pooled[countUpTo(starts, high * 2 ** 32 + low) - 1];
        if (!blocks.plain[block] && !(home && offsetFrom(home, high, low) < home.bytes))
            home = sampled.find(({ pool }) => pool === blocks.pool[block]) ?? sampled[0];
        if (!home) {
            home = {
                high,
                low,
                bytes,
                flags: 0,
                pool: blocks.pool[block],
                stream: blocks.stream[block],
                used: 0,
                blocks: [],
            };
            all.push(home);
        }
        home.blocks.push({ block, offset: home.flags & SAMPLED ? home.used : offsetFrom(home, high, low) });
        home.used += bytes;
    }
    return all.sort((a, b) => a.high - b.high || a.low - b.low);
}

/**
 * A segment that a quarter or less of itself keeps from being given back.
 * @param {Segment} segment
 */
function isPinned(segment) {
    return segment.used > 0 && segment.used <= segment.bytes / 4 && !(segment.flags & (SAMPLED | MAPPED));
}

/**
 * Segments flow like words, and one that is longer than a line wraps.
 * @param {Segment[]} segments
 * @param {number} width
 */
function flow(segments, width) {
    const lines = Math.min(Math.max(Math.ceil(Math.sqrt(segments.length)), 3), 22);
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
    const placed = flow(segments.slice(0, 20000), width);
    const end = placed[placed.length - 1];
    const surface = new Surface(canvas, Math.ceil((end.start + end.length) / width) * LINE_HEIGHT);
    /**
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
            const color = block === state.block ? "ink" : scene.memory.colorOf(scene.memory.siteOf(block));
            stretch(
                color,
                start + 1 + Math.min(offset * scale, length - 2 - shown),
                shown,
                1,
                scene.memory.slotOf[block] & 1 ? DIMMED : 1,
            );
        }
    }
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
    canvas.onclick = (event) => update({ block: find(event).block ?? -1, span: -1, site: -1, since: -1 });
    canvas.onpointermove = (event) => {
        const { segment, block } = find(event);
        if (!segment) return showTooltip(event, []);
        const where =
            scene.device.hasAddresses && !(segment.flags & SAMPLED)
                ? ` at ${formatAddress(segment.high, segment.low)}`
                : "";
        showTooltip(event, [
            `${formatBytes(segment.bytes)} segment${where}, ${formatBytes(segment.used)} in use ${scene.process.texts[segment.pool]}`,
            block === undefined
                ? "a hole"
                : `${formatBytes(bytes[block])}: ${scene.process.sites[scene.memory.siteOf(block)]}`,
        ]);
    };
}

/** @param {Scene} scene @param {number} moment */
function stepper(scene, moment) {
    const { kind } = scene.device.events;
    const toSegmentEvent = (/** @type {number} */ direction) => () => {
        let at = moment + direction;
        while (at > 0 && at < kind.length && kind[at - 1] !== SEGMENT_ALLOC && kind[at - 1] !== SEGMENT_FREE)
            at += direction;
        scene.goTo(at);
    };
    const slider = /** @type {HTMLInputElement} */ (
        element("input", { type: "range", id: "step", min: 0, max: kind.length, value: moment, "aria-label": "Entry" })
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
    const box = element("div", {}, ...(scene.memory.count ? [stepper(scene, moment)] : []));
    if (scene.moment < 0) box.append(note("The timeline no longer holds the peak, so this is the end of the run."));
    if (!segments.length) {
        box.append(note(`No memory was reserved ${scene.momentLabel}.`));
        return box;
    }
    const reserved = totalBytes(segments);
    const pinned = segments.filter(isPinned);
    const free = reserved - segments.reduce((sum, { used }) => sum + used, 0);
    const pinning = pinned.length
        ? ` Red outlines: ${counted(pinned.length, "segment")} of ${formatBytes(totalBytes(pinned))}, pinned by blocks that fill a quarter or less.`
        : "";
    const sampling = segments.some(({ flags }) => flags & SAMPLED)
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
            `${counted(segments.length, "segment")} of ${formatBytes(reserved)}; the blank parts, ${formatBytes(Math.max(free, 0))}, are holes.${pinning}${sampling}`,
        ),
        canvas,
    );
    queueMicrotask(() => canvas.isConnected && drawMap(scene, canvas, segments));
    return box;
}
