// The strip above the timeline: the whole run, the part that the ring still holds, and the window.
import { GUTTER, RIGHT_MARGIN, Surface } from "./canvas.js";
import { byId } from "./dom.js";
import { COLOR_OUTLINE } from "./generated/constants.js";

/** @typedef {import("./scene.js").Scene} Scene */

/**
 * What the strip spans, in the axis's units.
 * @param {Scene} scene
 */
function overviewExtent(scene) {
    const showsWholeRun =
        !scene.countsEvents && scene.device.outline.length && (scene.process.isWrapped || scene.device.peakEvents < 0);
    return showsWholeRun ? [0, Math.max(scene.process.endNs, scene.device.toNs)] : scene.extent;
}

/** @param {Scene} scene @param {number} x */
export function overviewPositionAt(scene, x) {
    const [from, to] = overviewExtent(scene);
    return from + ((x - GUTTER) / (byId("overview").clientWidth - GUTTER - RIGHT_MARGIN)) * (to - from);
}

/** @param {Scene} scene @param {number} from @param {number} to */
function highestBetween(scene, from, to) {
    const { memory, device, process } = scene;
    if (scene.countsEvents || from >= process.historyStartNs || !device.outline.length)
        return memory.levels[memory.fullest(scene.momentAt(from), scene.momentAt(to))];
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
    const xOf = (/** @type {number} */ position) => GUTTER + ((position - from) / (to - from)) * width;
    const levels = Array.from({ length: Math.max(width, 0) }, (_, x) =>
        highestBetween(scene, from + (x * (to - from)) / width, from + ((x + 1) * (to - from)) / width),
    );
    const top = Math.max(1, ...levels);
    const kept = xOf(scene.extent[0]);
    surface.box("panel", GUTTER, 0, width, height);
    surface.text("muted", "whole run", GUTTER - 8, height / 2 + 4, "right");
    surface.pen.fillStyle = COLOR_OUTLINE;
    levels.forEach((bytes, x) => {
        surface.pen.globalAlpha = GUTTER + x + 1 >= kept ? 1 : 0.5;
        surface.pen.fillRect(GUTTER + x, height, 1, (-bytes / top) * (height - 3));
    });
    if (kept > GUTTER + 1) {
        surface.box("marked", Math.min(kept, GUTTER + width - 3), height - 3, Math.max(GUTTER + width - kept, 3), 3);
        surface.text(
            "ink",
            "The timeline holds the part underlined; before it, only this outline was kept.",
            GUTTER + width / 2,
            12,
            "center",
            width,
        );
        surface.box("ink", Math.floor(xOf(scene.device.peakNs)), 0, 1, height);
    }
    const [left, right] = scene.window.map(xOf);
    surface.box("accent", left, 0, Math.max(right - left, 2), height, 0.14);
    for (const x of [left, right - 1]) surface.box("accent", x, 0, 1, height);
}
