// The strip below the timeline: the whole run, the part that the ring still holds, and the window.
import { GUTTER, RIGHT_MARGIN, Surface } from "./canvas.js";
import { byId } from "./dom.js";
import { COLOR_OUTLINE } from "./generated/constants.js";

/** @typedef {import("./scene.js").Scene} Scene */

/**
 * Where the timeline lacks a part of the run, the strip has all of it, on an even axis of time. Otherwise it has the
 * timeline's own axis.
 * @param {Scene} scene
 */
function showsWholeRun({ countsEvents, device, process }) {
    return !countsEvents && device.outline.length > 0 && (process.isWrapped || device.peakEvents < 0);
}

/**
 * What the strip spans, in its own units.
 * @param {Scene} scene
 */
function overviewExtent(scene) {
    return showsWholeRun(scene) ? [0, Math.max(scene.process.endNs, scene.device.toNs)] : scene.extent;
}

/** @param {Scene} scene @param {number} x */
export function overviewPositionAt(scene, x) {
    const [from, to] = overviewExtent(scene);
    const place = from + ((x - GUTTER) / (byId("overview").clientWidth - GUTTER - RIGHT_MARGIN)) * (to - from);
    return showsWholeRun(scene) ? scene.positionAt(place) : place;
}

/** @param {Scene} scene @param {number} from @param {number} to in the strip's units */
function highestBetween(scene, from, to) {
    const { memory, device, process } = scene;
    if (!showsWholeRun(scene)) return memory.levels[memory.fullest(scene.momentAt(from), scene.momentAt(to))];
    if (from >= process.historyStartNs)
        return memory.levels[memory.fullest(memory.momentAt(from), memory.momentAt(to))];
    return Math.max(
        0,
        ...device.outline.subarray(Math.floor(from / device.outlineNs), Math.floor(to / device.outlineNs) + 1),
    );
}

/** @param {Scene} scene */
export function drawOverview(scene) {
    const surface = new Surface(byId("overview"));
    const { height } = surface;
    const width = Math.floor(surface.width) - GUTTER - RIGHT_MARGIN;
    const [from, to] = overviewExtent(scene);
    const xOf = (/** @type {number} */ place) => GUTTER + ((place - from) / (to - from)) * width;
    const xOfPosition = (/** @type {number} */ position) =>
        xOf(showsWholeRun(scene) ? scene.timeAt(position) : position);
    const levels = Array.from({ length: Math.max(width, 0) }, (_, x) =>
        highestBetween(scene, from + (x * (to - from)) / width, from + ((x + 1) * (to - from)) / width),
    );
    const top = Math.max(1, ...levels);
    const kept = xOfPosition(scene.extent[0]);
    surface.box("panel", GUTTER, 0, width, height);
    surface.text("muted", "whole run", GUTTER - 8, height / 2 + 4, "right");
    surface.pen.fillStyle = COLOR_OUTLINE;
    levels.forEach((bytes, x) => {
        surface.pen.globalAlpha = GUTTER + x + 1 >= kept ? 1 : 0.5;
        surface.pen.fillRect(GUTTER + x, height, 1, (-bytes / top) * (height - 3));
    });
    if (kept > GUTTER + 1) {
        surface.box("marked", Math.min(kept, GUTTER + width - 3), height - 3, Math.max(GUTTER + width - kept, 3), 3);
        const words = "Only the underlined part was kept in detail.";
        surface.box("panel", GUTTER + 2, 1, surface.pen.measureText(words).width + 8, 14, 0.8);
        surface.text("ink", words, GUTTER + 6, 12);
        surface.box("ink", Math.floor(xOf(scene.device.peakNs)), 0, 1, height);
    }
    const [left, right] = scene.window.map(xOfPosition);
    surface.box("accent", left, 0, Math.max(right - left, 2), height, 0.14);
    for (const x of [left, right - 1]) surface.box("accent", x, 0, 1, height);
}
