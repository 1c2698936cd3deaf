// The timeline as a whole: plot, lanes, axis and selection; and what the mouse does on it.
import { GUTTER, Surface, showTooltip } from "./canvas.js";
import { byId } from "./dom.js";
import { drawLanes, ROW_HEIGHT, spanAt } from "./lanes.js";
import { clamp } from "./numbers.js";
import { drawOverview, overviewPositionAt } from "./overview.js";
import { Plot } from "./plot.js";
import { NOTHING_SELECTED, state, update, ZOOMED_OUT } from "./state.js";
import { ticksOfCount, ticksOfTime, timeLabel } from "./ticks.js";
import { formatBytes, formatCount, formatDuration } from "./units.js";

/** @typedef {import("./scene.js").Scene} Scene */

const AXIS_HEIGHT = 22;
const GAP_ABOVE_LANES = 4;
const LEAST_PIXELS_BETWEEN_TICKS = 130;
/**
 * As last drawn.
 * @type {Plot}
 */
let drawn;

/** @param {Surface} surface @param {Plot} plot @param {number} y */
function drawAxis(surface, plot, y) {
    const { countsEvents } = plot.scene;
    const least = (plot.to - plot.from) / (plot.width / LEAST_PIXELS_BETWEEN_TICKS);
    const ticks = countsEvents ? ticksOfCount(least) : ticksOfTime(least, plot.to);
    surface.box("muted", GUTTER, y, plot.width, 1);
    if (countsEvents) surface.text("muted", "entry", GUTTER - 24, y + 16, "right");
    for (let tick = Math.ceil(plot.from / ticks.spacing); tick * ticks.spacing <= plot.to; tick++) {
        const x = Math.round(plot.xOf(tick * ticks.spacing));
        surface.box("muted", x, y, 1, 5);
        const label = countsEvents ? formatCount(tick * ticks.spacing) : timeLabel(ticks, tick);
        surface.text("muted", label, x, y + 16, x > GUTTER + plot.width - 30 ? "right" : "center");
    }
}

/** @param {Surface} surface @param {Plot} plot @param {number} height */
function drawSelection(surface, plot, height) {
    const { scene } = plot;
    if (state.at < 0) return;
    const xOf = (/** @type {number} */ position) => clamp(plot.xOf(position), GUTTER - 2, GUTTER + plot.width + 2);
    const x = xOf(state.time >= 0 && !scene.countsEvents ? state.time : scene.positionOf(scene.moment));
    const since = state.since >= 0 ? xOf(scene.positionOf(Math.min(state.since, scene.memory.count))) : x;
    surface.box("accent", since, 0, x - since, height, 0.18);
    if (x >= GUTTER && x <= GUTTER + plot.width) surface.box("accent", x - 1, 0, 2, height);
}

/** @param {Scene} scene */
export function drawTimeline(scene) {
    const hasMemory = scene.device.bands.length || scene.memory.reservedAt(0);
    const plotHeight = hasMemory ? clamp(innerHeight - 500, 190, 380) : 0;
    const lanesHeight = scene.rows.length ? scene.rows.length * ROW_HEIGHT + GAP_ABOVE_LANES : 0;
    const hasAxis = scene.device.hasHistory || scene.rows.length > 0;
    const surface = new Surface(byId("timeline"), plotHeight + lanesHeight + (hasAxis ? AXIS_HEIGHT : 2));
    drawn = new Plot(scene, surface.width, plotHeight);
    if (plotHeight) drawn.draw(surface);
    drawLanes(surface, drawn, plotHeight + GAP_ABOVE_LANES);
    if (hasAxis) drawAxis(surface, drawn, plotHeight + lanesHeight);
    drawSelection(surface, drawn, plotHeight + lanesHeight);
    byId("timeline").dataset.blocks = String(drawn.showsBlocks);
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

/** @param {MouseEvent} event */
function describePoint(event) {
    const { scene } = drawn;
    if (event.offsetX < GUTTER) return [];
    if (event.offsetY > drawn.height) {
        const span = spanAt(drawn, event.offsetX, event.offsetY - drawn.height - GAP_ABOVE_LANES);
        return span < 0 ? [] : [scene.spanName(span), formatDuration(scene.process.spans.lengthNs[span])];
    }
    const { moment, band, bandBytes, block } = drawn.hit(event.offsetX, event.offsetY);
    const reserved = scene.memory.knowsReserved ? `, ${formatBytes(scene.memory.reservedAt(moment))} reserved` : "";
    const lines = [`${formatBytes(scene.memory.levels[moment])} live${reserved}`];
    if (band >= 0) lines.push(`${formatBytes(bandBytes)}: ${scene.device.bands[band].label}`);
    if (block >= 0) lines.push(`this block: ${formatBytes(scene.device.blocks.bytes[block])}`);
    return lines;
}

/** @param {MouseEvent} event */
function selectPoint(event) {
    const { scene } = drawn;
    const span =
        event.offsetY > drawn.height
            ? spanAt(drawn, event.offsetX, event.offsetY - drawn.height - GAP_ABOVE_LANES)
            : -1;
    if (span >= 0) {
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
function onWheel(event) {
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
