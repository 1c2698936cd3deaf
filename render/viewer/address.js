// Addresses, which come in two halves because a number has only 53 bits.

/** @typedef {{high: number, low: number}} Address */

/** @param {{high: Column, low: Column}} table of blocks or segments @param {number} row @returns {Address} */
export function addressOf(table, row) {
    return { high: table.high[row], low: table.low[row] };
}

/** @param {string} text such as 0x7f00 @returns {Address} */
export function parseAddress(text) {
    return { high: Number(BigInt(text) >> 32n), low: Number(BigInt(text) & 0xffffffffn) };
}

/** @param {Address} address */
export function formatAddress({ high, low }) {
    return `0x${((BigInt(high) << 32n) | BigInt(low)).toString(16)}`;
}

/** @param {Address} from @param {Address} to */
export function bytesBetween(from, to) {
    return (to.high - from.high) * 2 ** 32 + (to.low - from.low);
}

/**
 * For searching a sorted list. It is rounded above 2 ** 53.
 * @param {Address} address
 */
export function asNumber({ high, low }) {
    return high * 2 ** 32 + low;
}

/**
 * The recorder sets the top bit in the addresses that it makes up, as for memory known only by a handle.
 * @param {Address} address
 */
export function isMadeUp({ high }) {
    return high >= 2 ** 31;
}
