// What is drawn over the plot: its folds and pauses, the peak, failures, the capacity and a predicted curve.
import { GUTTER } from "./canvas.js";
import { clamp } from "./numbers.js";
import { TOP } from "./plot.js";
import { formatBytes, formatDuration } from "./units.js";

/** @typedef {import("./plot.js").Plot} Plot */
/** @typedef {import("./canvas.js").Surface} Surface */

const TOOTH_WIDTH = 9;
const ROOM_FOR_LABEL = 130;

/** @param {Plot} plot @param {number} fromNs @param {number} toNs */
export function edgesInSight(plot, fromNs, toNs) {
    return [fromNs, toNs].map((timeNs) => clamp(plot.xOfTime(timeNs), GUTTER, GUTTER + plot.width));
}

/** @param {Surface} surface @param {Plot} plot */
function drawKnee(surface, plot) {
    const { pen } = surface;
    const y = plot.yOf(plot.kneeBytes);
    pen.beginPath();
    for (let tooth = 0; tooth * TOOTH_WIDTH <= plot.width; tooth++)
        pen.lineTo(GUTTER + tooth * TOOTH_WIDTH, y + (tooth % 2 ? 2 : 6));
    surface.stroke("paper", 3);
    surface.text("muted", "squeezed", GUTTER - 8, (y + plot.height) / 2 + 3, "right");
}

/** @param {Surface} surface @param {Plot} plot */
function drawTimeFolds(surface, plot) {
    const { fromNs, toNs, isIdle } = plot.scene.folds;
    for (let fold = 0; fold < fromNs.length; fold++) {
        const [left, right] = edgesInSight(plot, fromNs[fold], toNs[fold]);
        surface.box("panel", left, TOP, right - left, plot.height - TOP, 0.6);
        if (right - left < 14) continue;
        const words = `${formatDuration(toNs[fold] - fromNs[fold])} ${isIdle[fold] ? "idle" : "of start-up"}`;
        surface.pen.save();
        surface.pen.translate((left + right) / 2 + 4, (TOP + plot.height) / 2);
        surface.pen.rotate(-Math.PI / 2);
        surface.text("ink", words, 0, 0, "center");
        surface.pen.restore();
    }
}

/** @param {Surface} surface @param {Plot} plot */
function drawPauses(surface, plot) {
    const { startNs, endNs } = plot.scene.process.pauses;
    startNs.forEach((fromNs, pause) => {
        const [left, right] = edgesInSight(plot, fromNs, endNs[pause]);
        surface.box("paper", left, TOP, right - left, plot.height - TOP, 0.7);
        if (right - left > 90) surface.text("muted", "not recording", (left + right) / 2, TOP + 14, "center");
    });
}

/**
 * The peak and the failures. Only the first failure in sight gets words, and the peak's keep out of their way.
 * @param {Surface} surface
 * @param {Plot} plot
 */
function drawEvents(surface, plot) {
    const { scene } = plot;
    const { device, process } = scene;
    const isInSight = (/** @type {number} */ x) => x >= GUTTER - 1 && x <= GUTTER + plot.width;
    const failures = Array.from(device.failures.timeNs)
        .filter((timeNs) => timeNs >= process.historyStartNs)
        .map((timeNs) => Math.floor(plot.xOfTime(timeNs)))
        .filter(isInSight);
    const labels = failures.length ? [{ x: failures[0], color: "alert", text: "out of memory" }] : [];
    const peakX = Math.floor(plot.xOf(scene.positionOf(scene.peakMoment)));
    if (device.hasHistory && scene.peakMoment >= 0 && isInSight(peakX)) {
        surface.box("ink", peakX, 3, 1, plot.height - 3);
        labels.push({ x: peakX, color: "ink", text: `peak ${formatBytes(device.peakBytes)}` });
    }
    for (const x of new Set(failures)) surface.box("alert", x, 3, 2, plot.height - 3);
    labels.sort((a, b) => a.x - b.x);
    const areClose = labels.length === 2 && labels[1].x - labels[0].x < 2 * ROOM_FOR_LABEL;
    if (!areClose) {
        for (const { x, color, text } of labels) {
            const isLeft = x > GUTTER + plot.width - ROOM_FOR_LABEL;
            surface.text(color, text, x + (isLeft ? -5 : 6), 12, isLeft ? "right" : "left");
        }
        return;
    }
    const widths = labels.map(({ text }) => surface.pen.measureText(text).width + 10);
    const fitsLeft = labels[0].x - widths[0] - widths[1] > GUTTER;
    let x = fitsLeft ? labels[0].x - widths[0] - widths[1] + 5 : labels[1].x + 7;
    labels.forEach(({ color, text }, index) => {
        surface.text(color, text, x, 12);
        x += widths[index];
    });
}

/**
 * A dashed line across the plot, with its words on a plate so that they can be read over the bands.
 * @param {Surface} surface
 * @param {Plot} plot
 * @param {{bytes: number, color: string, text: string, x: number}} level
 */
function drawLevel(surface, plot, { bytes, color, text, x }) {
    const y = Math.round(plot.yOf(bytes)) + 0.5;
    if (y < TOP || y > plot.height) return;
    surface.pen.beginPath();
    surface.pen.moveTo(GUTTER, y);
    surface.pen.lineTo(GUTTER + plot.width, y);
    surface.stroke(color, 1, [5, 4]);
    surface.box("paper", x - 3, y - 16, surface.pen.measureText(text).width + 6, 14, 0.85);
    surface.text(color, text, x, y - 5);
}

/** @param {Surface} surface @param {Plot} plot @param {Prediction} prediction */
function drawCurve(surface, plot, { firstEvent, endEvent, eventsPerPoint, unitBytes, units }) {
    const { pen } = surface;
    const xOfPoint = (/** @type {number} */ point) => {
        const moment = Math.min(firstEvent + point * eventsPerPoint, endEvent);
        return clamp(plot.xOf(plot.scene.positionOf(moment)), GUTTER - 2, GUTTER + plot.width + 2);
    };
    pen.save();
    pen.beginPath();
    pen.rect(GUTTER, TOP, plot.width, plot.height - TOP);
    pen.clip();
    pen.beginPath();
    pen.moveTo(xOfPoint(0), plot.height + 2);
    units.forEach((level, point) => {
        const y = plot.yOf(level * unitBytes);
        pen.lineTo(xOfPoint(point), y);
        pen.lineTo(xOfPoint(point + 1), y);
    });
    pen.lineTo(xOfPoint(units.length), plot.height + 2);
    // The recorded bands would show through the tint, and muddy it.
    pen.fillStyle = surface.color("paper");
    pen.fill();
    pen.globalAlpha = 0.4;
    pen.fillStyle = surface.color("accent");
    pen.fill();
    pen.globalAlpha = 1;
    surface.stroke("accent", 1.5);
    pen.restore();
}

/**
 * The last point of a curve also stands for all that a failure kept from running.
 * @param {Prediction} prediction
 */
function peaksAtEnd({ units }) {
    return units[units.length - 1] > 1.1 * Math.max(...units.subarray(0, -1));
}

/** @param {Surface} surface @param {Plot} plot */
export function drawOverlays(surface, plot) {
    const { prediction, device } = plot.scene;
    if (plot.kneeBytes) drawKnee(surface, plot);
    drawPauses(surface, plot);
    if (prediction) drawCurve(surface, plot, prediction);
    drawTimeFolds(surface, plot);
    drawEvents(surface, plot);
    const x = GUTTER + plot.width / 12;
    if (device.capacityBytes)
        drawLevel(surface, plot, { bytes: device.capacityBytes, color: "alert", text: device.capacityLabel, x });
    if (prediction && device.capacityBytes > plot.fullBytes)
        surface.text("muted", `${device.capacityLabel} ↑`, x, TOP + 12);
    if (prediction) {
        const isBeyondFailure = device.failures.timeNs.length > 0 && peaksAtEnd(prediction);
        const text = `predicted peak: ${prediction.label}${isBeyondFailure ? ", later in the step that failed" : ""}`;
        drawLevel(surface, plot, { bytes: prediction.peakBytes, color: "accent", text, x: x + ROOM_FOR_LABEL });
    }
}
