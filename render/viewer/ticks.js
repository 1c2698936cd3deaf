// Where an axis has its ticks, and what they say. This repeats render/charts/ticks.c, and tests/fixtures/units.json
// holds both to the same cases.
import { BYTE_UNITS, fixed } from "./units.js";

/**
 * Tick number `n` is at `n * spacing` bytes or nanoseconds, which is `n * step` of the unit.
 * @typedef {{step: number, spacing: number, unit: string}} Ticks
 */

/**
 * 1, 2 or 5 times a power of ten.
 * @param {number} least
 */
function roundStep(least) {
    const power = 10 ** Math.floor(Math.log10(least));
    return power * ([1, 2, 5].find((factor) => least <= factor * power) ?? 10);
}

/** @param {string} unit @param {number} unitSize @param {number} least @returns {Ticks} */
function ticksIn(unit, unitSize, least) {
    const step = roundStep(Math.max(least, 1) / unitSize);
    return { step, spacing: step * unitSize, unit };
}

/** @param {number} least distance between ticks @param {number} top of the axis */
export function ticksOfBytes(least, top) {
    const unit = Math.floor(Math.log2(Math.max(top / 2, 1)) / 10);
    return ticksIn(BYTE_UNITS[unit], 1024 ** unit, least);
}

/** @param {number} least distance between ticks @param {number} top of the axis */
export function ticksOfTime(least, top) {
    // A short window late in a run keeps to seconds: nobody reads 2.5003 h.
    if (top >= 7200e9 && least >= 360e9) return ticksIn("h", 3600e9, least);
    if (top >= 600e9 && least >= 6e9) return ticksIn("min", 60e9, least);
    if (top >= 1e9) return ticksIn("s", 1e9, least);
    if (top >= 1e6) return ticksIn("ms", 1e6, least);
    return ticksIn("µs", 1e3, least);
}

/** @param {number} least distance between ticks */
export function ticksOfCount(least) {
    return ticksIn("", 1, least);
}

/** @param {Ticks} ticks @param {number} tick */
export function bytesLabel({ step, unit }, tick) {
    return tick ? `${Number((tick * step).toPrecision(9))} ${unit}` : "0";
}

/** @param {Ticks} ticks @param {number} tick */
export function timeLabel({ step, unit }, tick) {
    // The margin keeps a step of 0.001, which is not exact, from getting a fourth decimal.
    const decimals = Math.max(0, Math.ceil(-Math.log10(step) - 1e-9));
    return `${fixed(tick * step, decimals)} ${unit}`;
}
