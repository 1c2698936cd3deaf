// Unpacks the page's data: JSON, whose long lists of numbers lie after it as columns.

/**
 * @param {Uint8Array} bytes
 * @param {number} at
 * @param {number} count
 * @param {boolean} isWide
 * @param {boolean} isDelta
 */
function readColumn(bytes, at, count, isWide, isDelta) {
    const values = isWide ? new Float64Array(count) : new Uint32Array(count);
    for (let row = 0, next = at, last = 0; row < count; row++) {
        let value = 0;
        for (let scale = 1, byte = 128; byte >= 128; scale *= 128) {
            byte = bytes[next++];
            value += (byte & 127) * scale;
        }
        last = isDelta ? last + (value % 2 ? -(value + 1) / 2 : value / 2) : value;
        values[row] = last;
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
    return JSON.parse(new TextDecoder().decode(bytes.subarray(0, end)), (_, value) =>
        value?.column ? readColumn(bytes, end + 1 + value.column[0], value.column[1], value.wide, value.delta) : value,
    );
}
