// The rows beneath the plot: ranges for each thread, then kernels and copies for each stream.
import { DIMMED, GUTTER } from "./canvas.js";
import { COLOR_COPY, COLOR_FILL, COLOR_INK, SPAN_COPY, SPAN_FILL, SPAN_KERNEL } from "./generated/constants.js";
import { countUpTo } from "./numbers.js";
import { state } from "./state.js";

/** @typedef {import("./plot.js").Plot} Plot */

export const ROW_HEIGHT = 17;
const MOST_MATCHES_IN_A_ROW = 20000;
const RANGE_COLORS = { box: "range", text: "ink" };
/** @type {Record<number, {box: string, text: string}>} */
const WORK_COLORS = {
    [SPAN_KERNEL]: { box: "kernel", text: "#ffffff" },
    [SPAN_COPY]: { box: COLOR_COPY, text: COLOR_INK },
    [SPAN_FILL]: { box: COLOR_FILL, text: COLOR_INK },
};

/** @param {Plot} plot @param {number} span */
function edgesOf(plot, span) {
    const { startNs, lengthNs } = plot.scene.process.spans;
    const left = Math.max(plot.xOf(plot.scene.positionAt(startNs[span])), GUTTER);
    return [left, Math.min(plot.xOf(plot.scene.positionAt(startNs[span] + lengthNs[span])), GUTTER + plot.width)];
}

/** @param {import("./canvas.js").Surface} surface @param {Plot} plot @param {number} span @param {number} y */
function drawSpan(surface, plot, span, y) {
    const { scene } = plot;
    const [left, right] = edgesOf(plot, span);
    // A wide span leaves a pixel free, to stand apart from the next.
    const width = right - left > 4 ? right - left - 1 : Math.max(right - left, 1);
    if (right < GUTTER) return;
    const colors = WORK_COLORS[scene.process.spans.kind[span]] ?? RANGE_COLORS;
    const isDimmed = scene.isSpanDimmed(span);
    surface.box(colors.box, left, y, width, ROW_HEIGHT - 2, isDimmed ? DIMMED : 1);
    if (span === state.span) surface.box("alert", left, y + ROW_HEIGHT - 4, Math.max(width, 3), 3);
    if (width > 30 && !isDimmed) surface.text(colors.text, scene.spanName(span), left + 3, y + 11, "left", width - 6);
}

/** @param {import("./canvas.js").Surface} surface @param {Plot} plot @param {number} top */
export function drawLanes(surface, plot, top) {
    const { scene } = plot;
    scene.rows.forEach(({ label, spans, starts }, row) => {
        const y = top + row * ROW_HEIGHT;
        surface.box("panel", GUTTER, y, plot.width, ROW_HEIGHT - 2);
        surface.text("muted", label, GUTTER - 8, y + 11, "right", GUTTER - 10);
        const first = Math.max(countUpTo(starts, scene.timeAt(plot.from)) - 1, 0);
        const past = countUpTo(starts, scene.timeAt(plot.to));
        // Of the spans that start within one pixel, the first and the last are enough.
        for (let at = first; at < past; ) {
            drawSpan(surface, plot, spans[at], y);
            const nextPixel = scene.timeAt(plot.positionAt(Math.floor(edgesOf(plot, spans[at])[0]) + 1));
            at = Math.max(at + 1, countUpTo(starts, nextPixel) - 1);
        }
        if (!scene.matches) return;
        // What the search matches goes on top, so that its neighbours in the pixel do not hide it.
        const stride = Math.ceil((past - first) / MOST_MATCHES_IN_A_ROW);
        for (let at = first; at < past; at += stride)
            if (!scene.isSpanDimmed(spans[at])) drawSpan(surface, plot, spans[at], y);
    });
}

/**
 * The span at or beside a point, or -1.
 * @param {Plot} plot
 * @param {number} x
 * @param {number} y from the top of the lanes
 */
export function spanAt(plot, x, y) {
    const row = plot.scene.rows[Math.floor(y / ROW_HEIGHT)];
    if (!row) return -1;
    const next = countUpTo(row.starts, plot.scene.timeAt(plot.positionAt(x)));
    const isNear = (/** @type {number} */ span) => {
        const [left, right] = edgesOf(plot, span);
        return x >= left - 2 && x <= right + 2;
    };
    return row.spans.slice(Math.max(next - 1, 0), next + 1).find(isNear) ?? -1;
}
