// Each pool's segments and their blocks over time, on the timeline's axis.
import { DIMMED, GUTTER, Surface, showTooltip } from "./canvas.js";
import { element, note } from "./dom.js";
import { isDimmedSlot } from "./memory.js";
import { clamp } from "./numbers.js";
import { poolsOf } from "./pools.js";
import { NOTHING_SELECTED, state, update } from "./state.js";
import { describeBlock } from "./tensors.js";
import { AXIS_HEIGHT, drawAxis, drawnPlot, drawSelection, onWheel } from "./timeline.js";
import { formatBytes } from "./units.js";

/** @typedef {import("./scene.js").Scene} Scene */
/** @typedef {import("./pools.js").Pool} Pool */
/** @typedef {Record<"bytes" | "born" | "died", Column>} Lives */

/** The charts share this by their pools' sizes. */
const ALL_HEIGHTS = 320;
const LEAST_HEIGHT = 36;
const MOST_POOLS = 12;
/** A block that is drawn thinner than this would not be seen. */
const LEAST_PIXELS = 0.05;

/** @param {Lives} table @param {number} row @param {number} moment */
function isThere({ born, died }, row, moment) {
    return born[row] <= moment && (!died[row] || died[row] > moment);
}

/**
 * Calls `draw` with the box of each that is in sight.
 * @param {Lives} table
 * @param {import("./pools.js").Placed[]} placed
 * @param {number} scale pixels for each byte
 * @param {(row: number, x: number, y: number, width: number, height: number) => void} draw
 */
function eachInSight({ bytes, born, died }, placed, scale, draw) {
    const plot = drawnPlot();
    const xOf = (/** @type {number} */ moment) =>
        clamp(plot.xOf(plot.scene.positionOf(moment)), GUTTER, GUTTER + plot.width);
    for (const { row, offset } of placed) {
        const isOutside = born[row] > plot.last || (died[row] && died[row] <= plot.first);
        if (isOutside || bytes[row] * scale < LEAST_PIXELS) continue;
        const left = born[row] ? xOf(born[row]) : GUTTER;
        const right = died[row] ? xOf(died[row]) : GUTTER + plot.width;
        draw(row, left, offset * scale, Math.max(right - left, 0.5), bytes[row] * scale);
    }
}

/** @param {Scene} scene @param {HTMLElement} canvas @param {Pool} pool @param {number} height @param {boolean} hasAxis */
function drawPool({ device, memory }, canvas, pool, height, hasAxis) {
    const surface = new Surface(canvas, height + (hasAxis ? AXIS_HEIGHT : 0));
    const scale = height / pool.bytes;
    const [unused, edge, ink] = ["unused", "paper", "ink"].map((name) => surface.color(name));
    eachInSight(device.segments, pool.pieces, scale, (_, x, y, width, tall) => {
        surface.box(unused, x, y, width, tall);
    });
    eachInSight(device.blocks, pool.blocks, scale, (block, x, y, width, tall) => {
        const color = block === state.block ? ink : memory.colorOf(block);
        const opacity = isDimmedSlot(memory.slotOf[block]) ? DIMMED : 1;
        surface.box(color, x, y, width, tall > 4 ? tall - 0.5 : tall, opacity);
    });
    eachInSight(device.segments, pool.pieces, scale, (_, x, y, width, tall) => {
        if (tall > 3) surface.box(edge, x, y + tall - 1, width, 1);
    });
    surface.text("muted", formatBytes(pool.bytes), GUTTER - 8, height / 2 - 2, "right");
    surface.text("muted", "of addresses", GUTTER - 8, height / 2 + 11, "right");
    if (hasAxis) drawAxis(surface, drawnPlot(), height);
    drawSelection(surface, drawnPlot(), height);
}

/** @param {Scene} scene @param {HTMLElement} canvas @param {Pool} pool @param {number} height */
function listenToPool(scene, canvas, pool, height) {
    const { blocks, segments } = scene.device;
    const find = (/** @type {MouseEvent} */ event) => {
        const moment = scene.momentAt(drawnPlot().positionAt(event.offsetX));
        const bytes = (event.offsetY / height) * pool.bytes;
        const rowAt = (/** @type {Lives} */ table, /** @type {import("./pools.js").Placed[]} */ placed) =>
            placed.find(
                ({ row, offset }) =>
                    offset <= bytes && bytes < offset + table.bytes[row] && isThere(table, row, moment),
            )?.row;
        return { moment, block: rowAt(blocks, pool.blocks), piece: rowAt(segments, pool.pieces) };
    };
    canvas.onpointerleave = (event) => showTooltip(event, []);
    canvas.addEventListener("wheel", onWheel, { passive: false });
    canvas.onclick = (event) => {
        const { moment, block } = find(event);
        if (event.offsetX >= GUTTER) update({ ...NOTHING_SELECTED, at: moment, block: block ?? -1 });
    };
    canvas.onpointermove = (event) => {
        const { block, piece } = find(event);
        const lines = [];
        if (block !== undefined)
            lines.push(describeBlock(scene, block), scene.process.sites[scene.memory.siteOf(block)]);
        if (piece !== undefined)
            lines.push(`${block === undefined ? "unused, " : ""}in a segment of ${formatBytes(segments.bytes[piece])}`);
        showTooltip(event, event.offsetX >= GUTTER ? lines : []);
    };
}

/** @param {Scene} scene @param {Pool} pool */
function poolTitle({ device, memory, moment }, pool) {
    const at = moment < 0 ? memory.count : moment;
    const sum = (/** @type {Lives} */ table, /** @type {import("./pools.js").Placed[]} */ placed) =>
        placed.reduce((bytes, { row }) => bytes + (isThere(table, row, at) ? table.bytes[row] : 0), 0);
    const [used, reserved] = [sum(device.blocks, pool.blocks), sum(device.segments, pool.pieces)];
    const figures = `${formatBytes(used)} in use${pool.pieces.length ? ` of ${formatBytes(reserved)} reserved` : ""}`;
    const sharing = pool.isPrivate ? ", which no other pool can use" : "";
    const words = used || reserved ? figures + sharing : "nothing at this moment";
    return element(
        "p",
        { class: "pool", "data-used": used, "data-reserved": reserved },
        element("b", {}, pool.name),
        element("span", { class: "note" }, ` ${words}`),
    );
}

/** @param {Scene} scene */
export function poolCharts(scene) {
    if (!scene.device.hasAddresses)
        return [note("This file has no addresses, so its segments cannot be drawn over time.")];
    const all = poolsOf(scene);
    const pools = all.slice(0, MOST_POOLS);
    const allBytes = pools.reduce((sum, { bytes }) => sum + bytes, 0);
    const charts = pools.flatMap((pool) => {
        const height = Math.max(Math.round((ALL_HEIGHTS * pool.bytes) / allBytes), LEAST_HEIGHT);
        const hasAxis = pool === pools.at(-1);
        const canvas = element("canvas", {
            class: "pool-chart",
            style: `height:${height + (hasAxis ? AXIS_HEIGHT : 0)}px`,
            role: "img",
            "aria-label": `The segments of ${pool.name} over time`,
        });
        listenToPool(scene, canvas, pool, height);
        queueMicrotask(() => canvas.isConnected && drawPool(scene, canvas, pool, height, hasAxis));
        return [poolTitle(scene, pool), canvas];
    });
    const rest = all.length > pools.length ? ` ${all.length - pools.length} smaller pools are left out.` : "";
    return [note(`Addresses run down and time across. Grey is reserved and unused.${rest}`), ...charts];
}
