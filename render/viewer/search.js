// What a search matches: a function, file, site or kernel by its text; an address; or a size, perhaps after < or >.
import { formatBytes } from "./format.js";

/** @typedef {import("./scene.js").Scene} Scene */
/** @typedef {{block: (block: number) => boolean, stacks: Uint8Array, texts: boolean[]}} Matches */

/** @param {Device["blocks"]} blocks @param {string} query @returns {((block: number) => boolean) | null} */
function numericTest(blocks, query) {
    if (/^0x[0-9a-f]{1,16}$/.test(query)) {
        const high = Number(BigInt(query) >> 32n);
        const low = Number(BigInt(query) & 0xffffffffn);
        return (block) => {
            const offset = (high - blocks.high[block]) * 2 ** 32 + (low - blocks.low[block]);
            return offset >= 0 && offset < Math.max(blocks.bytes[block], 1);
        };
    }
    const size = /^([<>]?)=?\s*(\d+\.?\d*)\s*(?:([kmgt])(i?)(b?)|b)?$/.exec(query);
    if (!size) return null;
    const [, relation, number, prefix, binary, suffix] = size;
    const bytes = Number(number) * (suffix && !binary ? 1000 : 1024) ** (prefix ? "kmgt".indexOf(prefix) + 1 : 0);
    if (relation) return (block) => (relation === ">" ? blocks.bytes[block] >= bytes : blocks.bytes[block] <= bytes);
    // A size is typed as the page shows it, which is rounded.
    return (block) =>
        Math.abs(blocks.bytes[block] - bytes) <= (prefix ? bytes / 200 : 0) &&
        formatBytes(blocks.bytes[block]) === formatBytes(Math.round(bytes));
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
