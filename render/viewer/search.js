// What a search matches: a function, file, site or kernel by its text; an address; or a size, perhaps after < or >.
import { addressOf, bytesBetween, parseAddress } from "./address.js";
import { formatBytes, parseBytes } from "./units.js";

/** @typedef {import("./scene.js").Scene} Scene */
/** @typedef {{block: (block: number) => boolean, stacks: Uint8Array, texts: boolean[]}} Matches */

/** @param {Device["blocks"]} blocks @param {string} query @returns {((block: number) => boolean) | null} */
function numericTest(blocks, query) {
    if (/^0x[0-9a-f]{1,16}$/.test(query)) {
        const address = parseAddress(query);
        return (block) => {
            const offset = bytesBetween(addressOf(blocks, block), address);
            return offset >= 0 && offset < Math.max(blocks.bytes[block], 1);
        };
    }
    const size = query.replace(/^[<>]?=?/, "");
    const bytes = parseBytes(size);
    if (bytes === null) return null;
    if (query.startsWith(">")) return (block) => blocks.bytes[block] >= bytes;
    if (query.startsWith("<")) return (block) => blocks.bytes[block] <= bytes;
    // A size with a unit such as MiB is typed as the page shows it, which is rounded.
    const slack = /[kmgtp]/.test(size) ? bytes / 200 : 0;
    return (block) =>
        Math.abs(blocks.bytes[block] - bytes) <= slack && formatBytes(blocks.bytes[block]) === formatBytes(bytes);
}

/** @param {Scene} scene @param {string} typed @returns {Matches | null} */
export function findMatches(scene, typed) {
    const query = typed.trim().toLowerCase();
    if (!query) return null;
    const { frames, stacks: all, sites } = scene.process;
    const { blocks } = scene.device;
    const numeric = numericTest(blocks, query);
    const texts = scene.process.texts.map((text) => !numeric && text.toLowerCase().includes(query));
    const stacks = new Uint8Array(all.site.length);
    if (numeric) {
        for (const block of scene.memory.blocksWhere(numeric)) stacks[blocks.stack[block]] = 1;
        return { block: numeric, stacks, texts };
    }
    const siteMatches = sites.map((site) => site.toLowerCase().includes(query));
    const frameMatches = (/** @type {number} */ id) =>
        texts[frames.label[id]] || texts[frames.name[id]] || texts[frames.file[id]];
    for (let stack = 0; stack < stacks.length; stack++)
        stacks[stack] = siteMatches[all.site[stack]] || scene.framesOf(stack).some(frameMatches) ? 1 : 0;
    return { block: (block) => stacks[blocks.stack[block]] === 1, stacks, texts };
}
