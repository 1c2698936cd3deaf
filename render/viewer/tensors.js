// The table of tensors at the selected moment, with those that are alike on one row.
import { breakable, checkbox, classes, element, nameLink, note, swatch } from "./dom.js";
import { select, state } from "./state.js";
import { sortableTable } from "./table.js";
import { formatBytes, formatCount } from "./units.js";

/** @typedef {import("./scene.js").Scene} Scene */
/** @typedef {{block: number, bytes: number, blocks: number, name: string, holder: string, isSelected: boolean}} Row */

let foldsLayers = true;

/**
 * Its size, and its form and owner where those are known.
 * @param {Scene} scene
 * @param {number} block
 */
export function describeBlock({ facts, device }, block) {
    const form = `${facts.form(block, "type")} ${facts.form(block, "shape")}`.trim();
    const owner = facts.owner(block, "name") || facts.module(block);
    return [formatBytes(device.blocks.bytes[block]), form, owner].filter(Boolean).join(", ");
}

/**
 * Its own name, or else its module's or its site's, and the operator that made it.
 * @param {Scene} scene
 * @param {number} block
 */
function nameOf({ facts, process, memory }, block) {
    const ownName = facts.owner(block, "name");
    const owner = foldsLayers ? facts.owner(block, "folded") : ownName || facts.module(block);
    const operator = ownName ? "" : facts.operator(block);
    return `${owner || process.sites[memory.siteOf(block)]}${operator ? ` by ${operator}` : ""}`;
}

/** @param {Scene} scene @param {number[]} blocks */
function groupAlike(scene, blocks) {
    const { device, facts, timeNs } = scene;
    /** @type {Map<string, Row>} */
    const rows = new Map();
    for (const block of blocks) {
        const bytes = device.blocks.bytes[block];
        const name = nameOf(scene, block);
        const holder = facts.holder(block, timeNs)?.name ?? "";
        const form = facts.form(block, "shape") ? `form ${device.tensors.form[block]}` : bytes;
        const key = [form, device.tensors.role[block], name, holder].join("\n");
        const row = rows.get(key) ?? { block, name, holder, bytes: 0, blocks: 0, isSelected: false };
        row.bytes += bytes;
        row.blocks++;
        row.isSelected ||= block === state.block;
        rows.set(key, row);
    }
    return [...rows.values()];
}

/** @param {Scene} scene @param {Row} row */
function nameCell({ memory }, { block, name, holder }) {
    const named = element(
        "span",
        { class: "named" },
        swatch(memory.colorOf(block)),
        nameLink(name, () => select({ block })),
    );
    if (!holder) return named;
    return element("div", {}, named, element("span", { class: "note holder" }, ...breakable(`held by ${holder}`)));
}

/**
 * Columns of which the file knows nothing are left out.
 * @param {Scene} scene
 * @param {Row[]} rows
 */
function columnsFor(scene, rows) {
    const { facts, device } = scene;
    const each = (/** @type {Row} */ row) => device.blocks.bytes[row.block];
    /** @type {import("./table.js").TableColumn<Row>[]} */
    const columns = [
        { title: "Live", value: (row) => row.bytes, show: (row) => formatBytes(row.bytes) },
        { title: "Count", value: (row) => row.blocks, show: (row) => formatCount(row.blocks) },
    ];
    if (facts.hasShapes) {
        columns.push({ title: "Shape", look: "code", value: (row) => facts.form(row.block, "shape") });
        columns.push({ title: "Type", look: "word", value: (row) => facts.form(row.block, "type") });
    } else {
        columns.push({ title: "Each", value: each, show: (row) => formatBytes(each(row)) });
    }
    if (device.hasRoles) {
        const title = device.rolesAreInferred ? "Role (inferred)" : "Role";
        columns.push({ title, look: "word", value: (row) => facts.role(row.block) });
    }
    const title = rows.some((row) => row.holder) ? "Name and holder" : "Name";
    columns.push({ title, look: "text", value: (row) => row.name, show: (row) => nameCell(scene, row) });
    return columns;
}

/** @param {Scene} scene @returns {HTMLElement} */
export function tensorsView(scene) {
    const blocks = scene.memory.liveBlocks(scene.moment);
    if (!blocks.length && scene.moment < 0)
        return note("The timeline no longer holds the peak's blocks. Click a moment, or see the peak under Sites.");
    if (!blocks.length)
        return note(scene.hasBlocks ? `Nothing was live ${scene.momentLabel}.` : "This file has no blocks to list.");
    // A search leaves only what it matches, since that may be far down the list.
    const shown = scene.matches ? blocks.filter(scene.matches.block) : blocks;
    if (!shown.length) return note(`Nothing that matches was live ${scene.momentLabel}.`);
    const rows = groupAlike(scene, shown);
    const box = element("div");
    if (scene.device.hasModules) {
        const fold = checkbox("fold-layers", "Like layers as one", foldsLayers, (isTicked) => {
            foldsLayers = isTicked;
            box.replaceWith(tensorsView(scene));
            document.getElementById("fold-layers")?.focus({ preventScroll: true });
        });
        box.append(element("p", { class: "note" }, fold));
    } else if (!scene.facts.hasShapes) {
        box.append(note("This file has no shapes or names. Those come from running PyTorch under memprof record."));
    }
    box.append(sortableTable("tensors", rows, columnsFor(scene, rows), (row) => classes({ selected: row.isSelected })));
    return box;
}
