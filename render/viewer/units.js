// Numbers as people read and type them. This repeats src/base/units.c, and tests/fixtures/units.json holds both to
// the same cases.

export const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
const NANOSECONDS = { fromNs: 0, unitNs: 1, decimals: 0, name: "ns" };
const TIME_SCALES = [
    { fromNs: 7200e9, unitNs: 3600e9, decimals: 2, name: "h" },
    { fromNs: 600e9, unitNs: 60e9, decimals: 1, name: "min" },
    { fromNs: 1e9, unitNs: 1e9, decimals: 3, name: "s" },
    { fromNs: 1e6, unitNs: 1e6, decimals: 2, name: "ms" },
    { fromNs: 1e3, unitNs: 1e3, decimals: 1, name: "µs" },
];

/**
 * As C's `%.*f`, which rounds a value exactly halfway to the even digit. `toFixed` rounds it away from zero.
 * @param {number} value
 * @param {number} decimals
 */
export function fixed(value, decimals) {
    // The only halfway values that binary can hold are the odd multiples of 2 ** -(decimals + 1).
    const isHalfway = Math.abs(value * 2 ** (decimals + 1)) % 2 === 1;
    if (!isHalfway) return value.toFixed(decimals);
    const scale = 10 ** decimals;
    return ((2 * Math.round((value * scale) / 2)) / scale).toFixed(decimals);
}

/**
 * So that three digits show, also once the value is rounded.
 * @param {number} value
 */
function decimalsFor(value) {
    if (value < 9.995) return 2;
    if (value < 99.95) return 1;
    return 0;
}

/** @param {number} bytes @returns {string} */
export function formatBytes(bytes) {
    if (bytes < 0) return `−${formatBytes(-bytes)}`;
    if (bytes < 1024) return `${bytes} B`;
    let value = bytes / 1024;
    let unit = 1;
    for (; value >= 1023.5 && unit + 1 < BYTE_UNITS.length; unit++) value /= 1024;
    return `${fixed(value, decimalsFor(value))} ${BYTE_UNITS[unit]}`;
}

/** @param {number} ns */
export function formatDuration(ns) {
    const { unitNs, decimals, name } = TIME_SCALES.find(({ fromNs }) => Math.abs(ns) >= fromNs) ?? NANOSECONDS;
    return `${fixed(ns / unitNs, decimals)} ${name}`;
}

/** @param {number} count */
export function formatCount(count) {
    return count.toLocaleString("en-US");
}

/** @param {number} count @param {string} noun */
export function counted(count, noun) {
    return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} part @param {number} whole */
export function formatPercent(part, whole) {
    const percent = whole ? (100 * part) / whole : 0;
    if (percent > 99 && part < whole) return "99%";
    if (part && percent <= 0.5) return "<1%";
    return `${fixed(percent, 0)}%`;
}

/**
 * `8GiB`, `512M` and `1.5g` are powers of 1024; `8 GB` is a power of 1000. Null for what is not a size.
 * @param {string} text
 */
export function parseBytes(text) {
    const found = /^ *(?<whole>\d*)(?:\.(?<fraction>\d*))? *(?:(?<prefix>[kmgtp])(?<rest>i?b?)|b)?$/.exec(
        text.toLowerCase(),
    );
    const { whole = "", fraction = "", prefix = "", rest = "" } = found?.groups ?? {};
    if (!whole && !fraction) return null;
    const base = rest === "b" ? 1000n : 1024n;
    const power = prefix ? "kmgtp".indexOf(prefix) + 1 : 0;
    const bytes = (BigInt(whole + fraction) * base ** BigInt(power)) / 10n ** BigInt(fraction.length);
    return bytes < 2n ** 63n - 1n ? Number(bytes) : null;
}
