// Unpacks a process's data. Each of its two parts is JSON, whose long lists of numbers lie after it as columns.
import { COLUMN_DELTA, COLUMN_WIDE, EVENT_ALLOC, EVENT_FREE, EVENT_KINDS } from "./generated/constants.js";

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

/** @param {string} base64 */
async function unpack(base64) {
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

/**
 * Finds each event's block, and from that when each block began and ended.
 * @param {Device} device
 */
function deriveLives({ events, blocks }) {
    events.subject = new Uint32Array(events.kind.length);
    blocks.born = new Uint32Array(blocks.bytes.length);
    blocks.died = new Uint32Array(blocks.bytes.length);
    let newest = 0;
    for (let event = 0; event < events.kind.length; event++) {
        const block = newest - withSign(events.blockDistance[event]);
        events.subject[event] = block;
        if (events.kind[event] === EVENT_ALLOC) {
            blocks.born[block] = event + 1;
            newest = block;
        } else if (events.kind[event] === EVENT_FREE) {
            blocks.died[block] = event + 1;
        }
    }
}

/**
 * A distance of 0 stands for a new form, and 1 for the newest so far.
 * @param {Device} device
 */
function deriveForms({ tensors }) {
    let count = 0;
    tensors.form = tensors.formDistance.map((distance) => (distance ? count - distance : count++));
}

/** @param {Device} device */
function appendPeakBlocks({ blocks, peakBlocks }) {
    if (!peakBlocks.bytes.length) return;
    for (const name of /** @type {const} */ (["bytes", "stack"])) {
        const joined = new Float64Array(blocks[name].length + peakBlocks[name].length);
        joined.set(blocks[name]);
        joined.set(peakBlocks[name], blocks[name].length);
        blocks[name] = joined;
    }
}

/**
 * Each step of a sketch stands as an event of no kind, so that it has a moment and a time.
 * @param {Device} device
 */
function standSketchInForEvents(device) {
    if (!device.sketch) return;
    const { timeNs, reservedBytes } = device.sketch;
    Object.assign(device.events, { timeNs, reservedBytes, kind: new Uint32Array(timeNs.length).fill(EVENT_KINDS) });
}

/** @param {string} text both parts, with a space between them @returns {Promise<Process>} */
export async function unpackProcess(text) {
    const [history, facts] = await Promise.all(text.split(" ").map(unpack));
    /** @type {Device[]} */
    const devices = history.devices;
    devices.forEach((device, index) => {
        Object.assign(device, facts.devices[index]);
        deriveLives(device);
        deriveForms(device);
        appendPeakBlocks(device);
        standSketchInForEvents(device);
    });
    return { ...history, factTexts: facts.texts, roles: facts.roles, phases: facts.phases };
}
