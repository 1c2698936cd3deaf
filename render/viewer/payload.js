// Unpacks the page's data: JSON, whose long lists of numbers lie after it as columns.
import { COLUMN_DELTA, COLUMN_WIDE } from "./generated/constants.js";

/**
 * The writer moved the sign to the lowest bit. Bit operators would cut the value to 32 bits.
 * @param {number} value
 */
function withSign(value) {
    return value % 2 ? -(value + 1) / 2 : value / 2;
}

/**
 * render/page/payload_format.h describes a column.
 * @param {Uint8Array} bytes of all the columns
 * @param {{columnStart: number, count: number, flags: number}} place
 */
function readColumn(bytes, { columnStart, count, flags }) {
    const values = flags & COLUMN_WIDE ? new Float64Array(count) : new Uint32Array(count);
    let at = columnStart;
    let value = 0;
    for (let row = 0; row < count; row++) {
        let stored = 0;
        let scale = 1;
        while (bytes[at] >= 128) {
            stored += (bytes[at++] - 128) * scale;
            scale *= 128;
        }
        stored += bytes[at++] * scale;
        value = flags & COLUMN_DELTA ? value + withSign(stored) : stored;
        values[row] = value;
    }
    return values;
}

/** @param {string} base64 @returns {Promise<Payload>} */
export async function unpack(base64) {
    const text = atob(base64);
    const packed = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
    const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
    const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
    const end = bytes.indexOf(0);
    const json = new TextDecoder().decode(bytes.subarray(0, end));
    const columns = bytes.subarray(end + 1);
    return JSON.parse(json, (_, value) => (value?.columnStart === undefined ? value : readColumn(columns, value)));
}
