// The rows of steps and of phases, beneath the plot.
import { GUTTER } from "./canvas.js";
import { ROW_HEIGHT } from "./lanes.js";
import { countUpTo } from "./numbers.js";
import { edgesInSight } from "./overlays.js";
import { formatCount } from "./units.js";

/** @typedef {import("./plot.js").Plot} Plot */
/** @typedef {{stretches: Stretches, describe: (place: number) => Band & {name: string}}} MarkRow */

/**
 * From the top down. A stretch's `label` goes in its box, and its `name` in a tooltip.
 * @param {import("./scene.js").Scene} scene
 * @returns {MarkRow[]}
 */
export function markRows({ device, process }) {
    const describeStep = (/** @type {number} */ place) => {
        const label = formatCount(device.steps.first + place);
        return { color: "range", label, name: `step ${label}` };
    };
    const describePhase = (/** @type {number} */ place) => {
        const phase = process.phases[device.phases.phase[place]];
        return { ...phase, name: phase.label };
    };
    const rows = [
        { stretches: device.steps, describe: describeStep },
        { stretches: device.phases, describe: describePhase },
    ];
    return rows.filter(({ stretches }) => stretches.fromNs.length);
}

/** @param {import("./canvas.js").Surface} surface @param {Plot} plot @param {number} top */
export function drawMarks(surface, plot, top) {
    const { scene } = plot;
    // The phases' colours are light, and must not glare in the dark theme.
    const tintOpacity = Number(surface.color("tint-opacity"));
    markRows(scene).forEach(({ stretches, describe }, row) => {
        const y = top + row * ROW_HEIGHT;
        surface.box("panel", GUTTER, y, plot.width, ROW_HEIGHT - 2);
        surface.text("muted", stretches.title, GUTTER - 8, y + 11, "right", GUTTER - 6);
        const past = countUpTo(stretches.fromNs, scene.timeAt(plot.to));
        for (let place = countUpTo(stretches.toNs, scene.timeAt(plot.from)); place < past; ) {
            const [left, right] = edgesInSight(plot, stretches.fromNs[place], stretches.toNs[place]);
            const { color, label } = describe(place);
            const width = right - left > 3 ? right - left - 1 : Math.max(right - left, 1);
            surface.box(color, left, y, width, ROW_HEIGHT - 2, color === "range" ? 1 : tintOpacity);
            if (right - left > 4 + 6.5 * label.length) surface.text("ink", label, (left + right) / 2, y + 11, "center");
            // Those that end within the same pixel are not drawn.
            place = Math.max(
                place + 1,
                countUpTo(stretches.toNs, scene.timeAt(plot.positionAt(Math.floor(right) + 1))),
            );
        }
    });
}

/**
 * The step or phase at a point, or null.
 * @param {Plot} plot
 * @param {number} x
 * @param {number} y from the top of the rows
 */
export function markAt(plot, x, y) {
    const row = markRows(plot.scene)[Math.floor(y / ROW_HEIGHT)];
    if (!row || x < GUTTER) return null;
    const timeNs = plot.scene.timeAt(plot.positionAt(x));
    const { fromNs, toNs } = row.stretches;
    const place = countUpTo(fromNs, timeNs) - 1;
    if (place < 0 || toNs[place] < timeNs) return null;
    return { name: row.describe(place).name, fromNs: fromNs[place], toNs: toNs[place] };
}
