// What a search matches: a shape; an address; a size, perhaps after < or >; or else the text of a module, a name, a
// type, a role, an operator, a holder, a function, a file, a site or a kernel.
import { addressOf, bytesBetween, parseAddress } from "./address.js";
import { shapeTest } from "./shapes.js";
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

/** @typedef {(block: number) => boolean} BlockTest */

/** @param {Scene} scene @param {(shape: string) => boolean} isWanted @returns {BlockTest} */
function testOfShapes({ device, facts }, isWanted) {
    const forms = Array.from(device.forms.shape, (shape) => isWanted(facts.texts[shape]));
    return (block) => forms[device.tensors.form[block]];
}

/** @param {Scene} scene @param {string} query @returns {BlockTest} */
function testOfFacts({ device, process, facts }, query) {
    const has = (/** @type {string} */ text) => text.toLowerCase().includes(query);
    const texts = facts.texts.map(has);
    const { forms, owners, modules, tensors, holders } = device;
    const ownerColumns = [owners.name, owners.module, owners.moduleClass, owners.model, owners.folded];
    const ofOwner = Array.from(
        owners.node,
        (node, owner) => texts[modules.name[node]] || ownerColumns.some((column) => texts[column[owner]]),
    );
    const ofRole = process.roles.map(({ label }) => device.hasRoles && has(label));
    const held = new Set(holders.row.filter((_, row) => texts[holders.holder[row]] || texts[holders.path[row]]));
    return (block) =>
        ofOwner[tensors.owner[block]] ||
        ofRole[tensors.role[block]] ||
        texts[forms.type[tensors.form[block]]] ||
        texts[device.operatorOfStack[device.blocks.stack[block]]] ||
        held.has(block);
}

/**
 * For each stack, 1 if its site or one of its frames has the text.
 * @param {Scene} scene
 * @param {string} query
 * @param {boolean[]} texts whether each of the process's has it
 */
function stacksWith(scene, query, texts) {
    const { frames, stacks, sites } = scene.process;
    const siteMatches = sites.map((site) => site.toLowerCase().includes(query));
    const frameMatches = (/** @type {number} */ id) =>
        texts[frames.label[id]] || texts[frames.name[id]] || texts[frames.file[id]];
    return Uint8Array.from(stacks.site, (site, stack) =>
        siteMatches[site] || scene.framesOf(stack).some(frameMatches) ? 1 : 0,
    );
}

/** @param {Scene} scene @param {string} query @returns {Matches} */
function matchQuery(scene, query) {
    const { blocks } = scene.device;
    const numeric = numericTest(blocks, query);
    const shape = shapeTest(query);
    if (numeric || shape) {
        // A bare number may be a size in bytes, or one size of a shape.
        const hasShape = shape ? testOfShapes(scene, shape) : () => false;
        const block = (/** @type {number} */ each) => hasShape(each) || (numeric?.(each) ?? false);
        return { block, stacks: new Uint8Array(scene.process.stacks.site.length), texts: [] };
    }
    const texts = scene.process.texts.map((text) => text.toLowerCase().includes(query));
    const inFrames = stacksWith(scene, query, texts);
    const hasFact = testOfFacts(scene, query);
    return { block: (block) => inFrames[blocks.stack[block]] === 1 || hasFact(block), stacks: inFrames.slice(), texts };
}

/**
 * What both the search and the legend's chosen band leave. The memory must have its colouring.
 * @param {Scene} scene
 * @param {string} typed
 * @param {number} band or a negative number, for any
 * @returns {Matches | null}
 */
export function findMatches(scene, typed, band) {
    const { memory, device, process } = scene;
    const query = typed.trim().toLowerCase();
    if (device.sketch || (!query && band < 0)) return null;
    const found = query ? matchQuery(scene, query) : null;
    /** @type {BlockTest} */
    const block = (each) => (band < 0 || memory.bandOf(each) === band) && (!found || found.block(each));
    // A stack of the peak may have no block in the history, so what its frames match is kept.
    const stacks = found && band < 0 ? found.stacks : new Uint8Array(process.stacks.site.length);
    device.blocks.stack.forEach((stack, each) => {
        if (!stacks[stack] && block(each)) stacks[stack] = 1;
    });
    return { block, stacks, texts: found?.texts ?? process.texts.map(() => true) };
}
