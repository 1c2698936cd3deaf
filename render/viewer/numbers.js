// Arithmetic that several views need.

/**
 * Where the limits cross, `least` wins.
 * @param {number} value
 * @param {number} least
 * @param {number} most
 */
export function clamp(value, least, most) {
    return Math.max(least, Math.min(value, most));
}

/**
 * How many of the sorted values are at most `value`.
 * @param {ArrayLike<number>} values
 * @param {number} value
 */
export function countUpTo(values, value) {
    let low = 0;
    let high = values.length;
    while (low < high) {
        const middle = (low + high) >>> 1;
        if (values[middle] <= value) low = middle + 1;
        else high = middle;
    }
    return low;
}
