// The timeline as a whole: plot, lanes, axis and selection; and what the mouse does on it.
import { GUTTER, Surface, showTooltip } from "./canvas.js";
import { byId, formatBytes, formatCount, formatDuration, roundStep } from "./format.js";
import { drawLanes, ROW_HEIGHT, spanAt } from "./lanes.js";
import { drawOverview, overviewPositionAt } from "./overview.js";
import { Plot } from "./plot.js";
import { NOTHING_SELECTED, state, update, ZOOMED_OUT } from "./state.js";

/** @typedef {import("./scene.js").Scene} Scene */

const AXIS_HEIGHT = 22;
/**
 * As last drawn.
 * @type {Plot}
 */
let drawn;

/** @param {Surface} surface @param {Plot} plot @param {number} y */
function drawAxis(surface, plot, y) {
    const step = roundStep(Math.max((plot.to - plot.from) / (plot.width / 130), 1));
    const [unit, name] = plot.to >= 1e9 ? [1e9, "s"] : plot.to >= 1e6 ? [1e6, "ms"] : [1e3, "µs"];
    const decimals = Math.max(0, Math.ceil(Math.log10(unit / step) - 1e-9));
    surface.box("muted", GUTTER, y, plot.width, 1);
    if (plot.scene.countsEvents) surface.text("muted", "entry", GUTTER - 24, y + 16, "right");
    for (let tick = Math.ceil(plot.from / step); tick * step <= plot.to; tick++) {
        const x = Math.round(plot.xOf(tick * step));
        surface.box("muted", x, y, 1, 5);
        const label = plot.scene.countsEvents
            ? formatCount(tick * step)
            : `${((tick * step) / unit).toFixed(decimals)} ${name}`;
        surface.text("muted", label, x, y + 16, x > GUTTER + plot.width - 30 ? "right" : "center");
    }
}

/** @param {Surface} surface @param {Plot} plot @param {number} height */
function drawSelection(surface, plot, height) {
    const { scene } = plot;
    if (state.at < 0) return;
    const clamp = (/** @type {number} */ position) =>
        Math.max(GUTTER - 2, Math.min(plot.xOf(position), GUTTER + plot.width + 2));
    const x = clamp(state.time >= 0 && !scene.countsEvents ? state.time : scene.positionOf(scene.moment));
    const since = state.since >= 0 ? clamp(scene.positionOf(Math.min(state.since, scene.memory.count))) : x;
    surface.box("accent", since, 0, x - since, height, 0.18);
    if (x >= GUTTER && x <= GUTTER + plot.width) surface.box("accent", x - 1, 0, 2, height);
}

/** @param {Scene} scene */
export function drawTimeline(scene) {
    const plotHeight =
        scene.device.bands.length || scene.memory.reservedAt(0) ? Math.max(190, Math.min(innerHeight - 500, 380)) : 0;
    const lanesHeight = scene.rows.length ? scene.rows.length * ROW_HEIGHT + 4 : 0;
    const hasAxis = scene.device.hasHistory || scene.rows.length > 0;
    const surface = new Surface(byId("timeline"), plotHeight + lanesHeight + (hasAxis ? AXIS_HEIGHT : 2));
    drawn = new Plot(scene, surface.width, plotHeight);
    if (plotHeight) drawn.draw(surface);
    drawLanes(surface, drawn, plotHeight + 4);
    if (hasAxis) drawAxis(surface, drawn, plotHeight + lanesHeight);
    drawSelection(surface, drawn, plotHeight + lanesHeight);
    byId("timeline").dataset.blocks = String(drawn.showsBlocks);
    byId("overview").hidden = !scene.memory.count;
    if (scene.memory.count) drawOverview(scene);
}

/** @param {number} factor @param {number} around */
export function zoom(factor, around = drawn.scene.window.reduce((a, b) => a + b) / 2) {
    const [from, to] = drawn.scene.window;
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
        const span = spanAt(drawn, event.offsetX, event.offsetY - drawn.height - 4);
        return span < 0 ? [] : [scene.spanName(span), formatDuration(scene.process.spans.lengthNs[span])];
    }
    const { moment, band, bandBytes, block } = drawn.hit(event.offsetX, event.offsetY);
    const lines = [
        `${formatBytes(scene.memory.levels[moment])} live, ${formatBytes(scene.memory.reservedAt(moment))} reserved`,
    ];
    if (band >= 0) lines.push(`${formatBytes(bandBytes)}: ${scene.device.bands[band].label}`);
    if (block >= 0) lines.push(`this block: ${formatBytes(scene.device.blocks.bytes[block])}`);
    return lines;
}

/** @param {MouseEvent} event */
function selectPoint(event) {
    const { scene } = drawn;
    const span = event.offsetY > drawn.height ? spanAt(drawn, event.offsetX, event.offsetY - drawn.height - 4) : -1;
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
        canvas.addEventListener("pointerup", (event) => moved || click(event), ending);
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

export function listenToTimeline() {
    const canvas = byId("timeline");
    onDrag(canvas, beginTimelineDrag, selectPoint);
    canvas.addEventListener("pointermove", (event) => showTooltip(event, event.buttons ? [] : describePoint(event)));
    canvas.addEventListener("pointerleave", (event) => showTooltip(event, []));
    canvas.addEventListener("dblclick", () => update(ZOOMED_OUT));
    canvas.addEventListener(
        "wheel",
        (event) => {
            // Scrolling down past a timeline that is zoomed out must still scroll the page.
            if (state.from < 0 && event.deltaY >= 0 && !event.ctrlKey && !event.shiftKey) return;
            event.preventDefault();
            const [from, to] = drawn.scene.window;
            if (event.shiftKey)
                magnify(
                    Math.exp((event.deltaY || event.deltaX) * (event.deltaMode ? 0.06 : 0.003)),
                    drawn.bytesAt(event.offsetY),
                );
            else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) pan(event.deltaX / drawn.width);
            else
                zoom(
                    Math.exp(event.deltaY * (event.deltaMode ? 0.06 : 0.003)),
                    from + ((event.offsetX - GUTTER) / drawn.width) * (to - from),
                );
        },
        { passive: false },
    );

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
