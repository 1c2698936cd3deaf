// Lays out each pool's addresses from top to bottom, with the ranges that it never used left out.
import { addressOf, bytesBetween } from "./address.js";
import { MEMORY_SAMPLED } from "./generated/constants.js";

/** @typedef {import("./scene.js").Scene} Scene */
/**
 * A block or a piece of a segment, and how many of its pool's bytes lie above it in the chart.
 * @typedef {{row: number, offset: number}} Placed
 */
/**
 * @typedef {object} Pool
 * @property {string} name
 * @property {boolean} isPrivate
 * @property {number} bytes of all the addresses that it ever had
 * @property {Placed[]} pieces
 * @property {Placed[]} blocks
 */

/** Any further private pools share a chart. */
const MOST_PRIVATE_POOLS = 6;
/** @type {WeakMap<Device, Pool[]>} */
const laidOut = new WeakMap();

/** @param {Device} device @param {Pool} pool whose offsets are not set yet */
function place({ segments, blocks }, pool) {
    const parts = [
        ...pool.pieces.map((placed) => ({ placed, table: segments })),
        ...pool.blocks.map((placed) => ({ placed, table: blocks })),
    ];
    const base = addressOf(parts[0].table, parts[0].placed.row);
    const ranges = parts.map(({ placed, table }) => {
        const start = bytesBetween(base, addressOf(table, placed.row));
        return { placed, start, end: start + table.bytes[placed.row] };
    });
    let reached = -Infinity;
    for (const { placed, start, end } of ranges.sort((a, b) => a.start - b.start)) {
        reached = Math.max(reached, start);
        placed.offset = pool.bytes - (reached - start);
        pool.bytes += Math.max(end - reached, 0);
        reached = Math.max(reached, end);
    }
}

/** @param {Pool[]} pools the largest first */
function mergeSmallPrivate(pools) {
    const extra = pools.filter(({ isPrivate }) => isPrivate).slice(MOST_PRIVATE_POOLS - 1);
    if (extra.length < 2) return pools;
    /** @type {Pool} */
    const merged = { name: `${extra.length} more private pools`, isPrivate: true, bytes: 0, pieces: [], blocks: [] };
    for (const pool of extra) {
        const shifted = (/** @type {Placed} */ { row, offset }) => ({ row, offset: offset + merged.bytes });
        merged.pieces = merged.pieces.concat(pool.pieces.map(shifted));
        merged.blocks = merged.blocks.concat(pool.blocks.map(shifted));
        merged.bytes += pool.bytes;
    }
    return [...pools.filter((pool) => !extra.includes(pool)), merged];
}

/**
 * The private pools come last.
 * @param {Scene} scene
 */
export function poolsOf({ device, process, memory }) {
    const known = laidOut.get(device);
    if (known) return known;
    /** @type {Map<string, Pool>} */
    const pools = new Map();
    const poolNamed = (/** @type {string} */ name) => {
        const pool = pools.get(name) ?? { name, isPrivate: false, bytes: 0, pieces: [], blocks: [] };
        pools.set(name, pool);
        return pool;
    };
    const nameOf = (/** @type {number} */ text) => process.texts[text] || "default pool";
    const { segments, blocks } = device;
    segments.pool.forEach((text, row) => {
        // Of such a pool only the size is known, and its address is made up.
        if (segments.flags[row] & MEMORY_SAMPLED) return;
        const pool = poolNamed(nameOf(text));
        pool.pieces.push({ row, offset: 0 });
        pool.isPrivate ||= segments.isPrivate[row] === 1;
    });
    for (let row = 0; row < memory.blockCount; row++)
        poolNamed(blocks.plain[row] ? "straight from the driver" : nameOf(blocks.pool[row])).blocks.push({
            row,
            offset: 0,
        });
    for (const pool of pools.values()) place(device, pool);
    const sorted = [...pools.values()].sort((a, b) => Number(a.isPrivate) - Number(b.isPrivate) || b.bytes - a.bytes);
    const shown = mergeSmallPrivate(sorted.filter(({ bytes }) => bytes));
    laidOut.set(device, shown);
    return shown;
}
