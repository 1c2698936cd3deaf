// The timeline as a whole: plot, steps, lanes, axis and selection; and what the mouse does on it.
import { GUTTER, Surface, showTooltip } from "./canvas.js";
import { byId } from "./dom.js";
import { evenParts } from "./folds.js";
import { drawLanes, ROW_HEIGHT, spanAt } from "./lanes.js";
import { drawMarks, markAt, markRows } from "./marks.js";
import { clamp } from "./numbers.js";
import { drawOverlays } from "./overlays.js";
import { drawOverview, overviewPositionAt } from "./overview.js";
import { Plot } from "./plot.js";
import { NOTHING_SELECTED, state, update, ZOOMED_OUT } from "./state.js";
import { describeBlock } from "./tensors.js";
import { ticksOfCount, ticksOfTime, timeLabel } from "./ticks.js";
import { formatBytes, formatCount, formatDuration } from "./units.js";

/** @typedef {import("./scene.js").Scene} Scene */

export const AXIS_HEIGHT = 22;
const GAP_ABOVE_LANES = 4;
const OVERVIEW_ROOM = 34;
const LEAST_PIXELS_BETWEEN_TICKS = 130;
/**
 * As last drawn.
 * @type {Plot}
 */
let drawn;

/** The plot as last drawn, whose axis the views below it share. */
export function drawnPlot() {
    return drawn;
}

/** @param {Surface} surface @param {Plot} plot @param {number} y */
export function drawAxis(surface, plot, y) {
    const { scene } = plot;
    const showsEntries = scene.countsEvents || !scene.device.hasTime;
    const xOf = (/** @type {number} */ value) => (scene.countsEvents ? plot.xOf(value) : plot.xOfTime(value));
    const parts = scene.countsEvents
        ? [[plot.from, plot.to]]
        : evenParts(scene.folds, scene.timeAt(plot.from), scene.timeAt(plot.to));
    surface.box("muted", GUTTER, y, plot.width, 1);
    if (showsEntries) surface.text("muted", "entry", GUTTER - 24, y + 16, "right");
    let lastX = -Infinity;
    for (const [from, to] of parts) {
        const width = xOf(to) - xOf(from);
        if (width < LEAST_PIXELS_BETWEEN_TICKS / 2) continue;
        // A part between two folds gets a tick however short it is.
        const least = (to - from) / Math.max(width / LEAST_PIXELS_BETWEEN_TICKS, 2.5);
        const ticks = showsEntries ? ticksOfCount(least) : ticksOfTime(least, to);
        for (let tick = Math.ceil(from / ticks.spacing); tick * ticks.spacing <= to; tick++) {
            const x = Math.round(xOf(tick * ticks.spacing));
            if (x < lastX + LEAST_PIXELS_BETWEEN_TICKS / 2) continue;
            surface.box("muted", x, y, 1, 5);
            const label = showsEntries ? formatCount(tick * ticks.spacing) : timeLabel(ticks, tick);
            surface.text("muted", label, x, y + 16, x > GUTTER + plot.width - 30 ? "right" : "center");
            lastX = x;
        }
    }
}

/** @param {Surface} surface @param {Plot} plot @param {number} height */
export function drawSelection(surface, plot, height) {
    const { scene } = plot;
    if (scene.moment < 0) return;
    const xOf = (/** @type {number} */ position) => clamp(plot.xOf(position), GUTTER - 2, GUTTER + plot.width + 2);
    const hasOwnTime = state.time >= 0 && !scene.countsEvents;
    const x = xOf(hasOwnTime ? scene.positionAt(state.time) : scene.positionOf(scene.moment));
    const since = state.since >= 0 ? xOf(scene.positionOf(Math.min(state.since, scene.memory.count))) : x;
    surface.box("accent", since, 0, x - since, height, 0.18);
    if (x >= GUTTER && x <= GUTTER + plot.width) surface.box("accent", x - 1, 0, 2, height);
}

/**
 * The plot takes what the first screen has left.
 * @param {Scene} scene
 * @param {number} below the height of the rows and the axis
 */
function heightOfPlot(scene, below) {
    if (!scene.hasBlocks && !scene.memory.reservedAt(0)) return 0;
    // With no history the plot is flat, and the views below it tell more.
    if (!scene.device.hasHistory) return 120;
    const top = byId("timeline").getBoundingClientRect().top + scrollY;
    return Math.round(clamp(innerHeight - top - below - OVERVIEW_ROOM, 160, 400));
}

/** @param {Plot} plot */
function topOfLanes(plot) {
    return plot.height + GAP_ABOVE_LANES + markRows(plot.scene).length * ROW_HEIGHT;
}

/** @param {Scene} scene */
export function drawTimeline(scene) {
    const rowCount = markRows(scene).length + scene.rows.length;
    const rowsHeight = rowCount ? rowCount * ROW_HEIGHT + GAP_ABOVE_LANES : 0;
    const hasAxis = scene.device.hasHistory || scene.rows.length > 0;
    const plotHeight = heightOfPlot(scene, rowsHeight + AXIS_HEIGHT);
    const canvas = byId("timeline");
    const surface = new Surface(canvas, plotHeight + rowsHeight + (hasAxis ? AXIS_HEIGHT : 2));
    drawn = new Plot(scene, surface.width, plotHeight);
    if (plotHeight) {
        drawn.draw(surface);
        drawOverlays(surface, drawn);
    }
    drawMarks(surface, drawn, plotHeight + GAP_ABOVE_LANES);
    drawLanes(surface, drawn, topOfLanes(drawn));
    if (hasAxis) drawAxis(surface, drawn, plotHeight + rowsHeight);
    if (state.at >= 0) drawSelection(surface, drawn, plotHeight + rowsHeight);
    canvas.dataset.blocks = String(drawn.showsBlocks);
    byId("overview").hidden = !scene.memory.count;
    if (scene.memory.count) drawOverview(scene);
}

/** @param {number} factor @param {number} share how far across the window the point lies that stays put */
export function zoom(factor, share = 0.5) {
    const [from, to] = drawn.scene.window;
    const around = from + share * (to - from);
    drawn.scene.show(around - (around - from) * factor, around + (to - around) * factor);
}

/**
 * Zooms the axis of bytes, for blocks that are small beside the whole.
 * @param {number} factor
 * @param {number} around by default, the top of the live memory at the window's middle
 */
export function magnify(factor, around = drawn.scene.memory.levels[drawn.stepAt(GUTTER + drawn.width / 2).moment]) {
    const span = Math.round(Math.max(drawn.spanBytes * factor, 1024));
    const low = Math.round(Math.max(0, around - ((around - drawn.lowBytes) * span) / drawn.spanBytes));
    update(span < drawn.fullBytes ? { low, high: low + span } : { low: -1, high: -1 });
}

/** @param {number} share of the window */
export function pan(share) {
    const [from, to] = drawn.scene.window;
    drawn.scene.show(from + (to - from) * share, to + (to - from) * share);
}

/**
 * What lies under a point in the rows beneath the plot.
 * @param {MouseEvent} event
 */
function hitRows({ offsetX, offsetY }) {
    if (offsetY <= drawn.height) return { mark: null, span: -1 };
    return {
        mark: markAt(drawn, offsetX, offsetY - drawn.height - GAP_ABOVE_LANES),
        span: spanAt(drawn, offsetX, offsetY - topOfLanes(drawn)),
    };
}

/** @param {MouseEvent} event */
function describePoint(event) {
    const { scene } = drawn;
    if (event.offsetX < GUTTER) return [];
    if (event.offsetY > drawn.height) {
        const { mark, span } = hitRows(event);
        if (mark) return [mark.name, scene.device.hasTime ? formatDuration(mark.toNs - mark.fromNs) : ""];
        return span < 0 ? [] : [scene.spanName(span), formatDuration(scene.process.spans.lengthNs[span])];
    }
    const { moment, band, bandBytes, block } = drawn.hit(event.offsetX, event.offsetY);
    const reserved = scene.memory.knowsReserved ? `, ${formatBytes(scene.memory.reservedAt(moment))} reserved` : "";
    const lines = [`${formatBytes(scene.memory.levels[moment])} live${reserved}`];
    if (band >= 0) lines.push(`${formatBytes(bandBytes)}: ${scene.coloring.bands[band].label}`);
    if (block >= 0) lines.push(`this block: ${describeBlock(scene, block)}`);
    return lines;
}

/** @param {MouseEvent} event */
function selectPoint(event) {
    const { scene } = drawn;
    const { mark, span } = hitRows(event);
    if (mark) {
        scene.showStretch(mark.fromNs, mark.toNs);
    } else if (span >= 0) {
        scene.selectSpan(span);
    } else if (event.offsetX >= GUTTER) {
        const { moment, block } = drawn.hit(event.offsetX, Math.min(event.offsetY, drawn.height - 1));
        // A column that holds events stands for its fullest moment, and so for that moment's time.
        const timeNs = Math.round(scene.timeAt(drawn.positionAt(event.offsetX)));
        const time = scene.memory.momentAt(timeNs) === moment && scene.device.hasTime ? timeNs : -1;
        update({ ...NOTHING_SELECTED, at: moment, time, block: event.offsetY <= drawn.height ? block : -1 });
    }
}

/**
 * @param {HTMLElement} canvas
 * @param {(start: PointerEvent) => (event: PointerEvent) => void} begin
 * @param {(event: PointerEvent) => void} click
 */
function onDrag(canvas, begin, click) {
    canvas.addEventListener("pointerdown", (start) => {
        const drag = begin(start);
        const ending = new AbortController();
        let moved = false;
        canvas.setPointerCapture(start.pointerId);
        canvas.addEventListener(
            "pointermove",
            (event) => {
                moved ||= Math.abs(event.clientX - start.clientX) > 3;
                if (moved) drag(event);
            },
            ending,
        );
        canvas.addEventListener(
            "pointerup",
            (event) => {
                if (!moved) click(event);
            },
            ending,
        );
        canvas.addEventListener("lostpointercapture", () => ending.abort(), ending);
    });
}

/** @param {PointerEvent} start */
function beginTimelineDrag(start) {
    const plot = drawn;
    const { scene } = plot;
    const anchor = plot.positionAt(start.offsetX);
    const selects = start.shiftKey || start.offsetY > byId("timeline").clientHeight - AXIS_HEIGHT || state.from < 0;
    return (/** @type {PointerEvent} */ event) => {
        const position = plot.positionAt(start.offsetX + event.clientX - start.clientX);
        const [since, at] = [Math.min(anchor, position), Math.max(anchor, position)].map((each) =>
            scene.momentAt(each),
        );
        if (selects) update({ ...NOTHING_SELECTED, since, at });
        else scene.show(plot.from + anchor - position, plot.to + anchor - position);
    };
}

/** @param {WheelEvent} event */
export function onWheel(event) {
    // Scrolling down past a timeline that is zoomed out must still scroll the page.
    if (state.from < 0 && event.deltaY >= 0 && !event.ctrlKey && !event.shiftKey) return;
    event.preventDefault();
    const rate = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 0.003 : 0.06;
    if (event.shiftKey) {
        // With Shift, some browsers report the wheel as sideways.
        magnify(Math.exp((event.deltaY || event.deltaX) * rate), drawn.bytesAt(event.offsetY));
    } else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
        pan(event.deltaX / drawn.width);
    } else {
        zoom(Math.exp(event.deltaY * rate), (event.offsetX - GUTTER) / drawn.width);
    }
}

export function listenToTimeline() {
    const canvas = byId("timeline");
    onDrag(canvas, beginTimelineDrag, selectPoint);
    canvas.addEventListener("pointermove", (event) => showTooltip(event, event.buttons ? [] : describePoint(event)));
    canvas.addEventListener("pointerleave", (event) => showTooltip(event, []));
    canvas.addEventListener("dblclick", () => update(ZOOMED_OUT));
    canvas.addEventListener("wheel", onWheel, { passive: false });

    const at = (/** @type {PointerEvent} */ event) => overviewPositionAt(drawn.scene, event.offsetX);
    onDrag(
        byId("overview"),
        (start) => {
            const anchor = at(start);
            return (event) => drawn.scene.show(Math.min(anchor, at(event)), Math.max(anchor, at(event)));
        },
        (event) => pan((at(event) - (drawn.from + drawn.to) / 2) / (drawn.to - drawn.from)),
    );
}
