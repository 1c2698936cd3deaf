// The tree of modules at the selected moment, with like layers folded, and what each holds by role.
import { classes, element, link, nameLink, note } from "./dom.js";
import { state, update } from "./state.js";
import { formatBytes, formatPercent } from "./units.js";

/** @typedef {import("./scene.js").Scene} Scene */
/** @typedef {{id: number, bytes: number, byRole: number[], matches: boolean, children: Branch[]}} Branch */

/** A module starts open if it holds this share of what is live. */
const OPEN_SHARE = 0.1;
/**
 * For each device, the modules that the reader has opened or closed.
 * @type {WeakMap<Device, Map<number, boolean>>}
 */
const chosen = new WeakMap();

/**
 * Gives the models. A module that holds nothing at the moment is left out.
 * @param {Scene} scene
 * @param {number[]} blocks
 */
function growTree({ device, process, facts, matches }, blocks) {
    const { parent } = device.modules;
    /** @type {Branch[]} */
    const branches = Array.from(parent, (_, id) => ({
        id,
        bytes: 0,
        byRole: process.roles.map(() => 0),
        matches: false,
        children: [],
    }));
    for (const block of blocks) {
        const bytes = device.blocks.bytes[block];
        const isMatch = !matches || matches.block(block);
        for (let id = facts.node(block), below = -1; id !== below; below = id, id = parent[id]) {
            branches[id].bytes += bytes;
            branches[id].byRole[device.tensors.role[block]] += bytes;
            branches[id].matches ||= isMatch;
        }
    }
    const held = branches.filter(({ bytes }) => bytes).sort((a, b) => b.bytes - a.bytes);
    for (const branch of held) if (parent[branch.id] !== branch.id) branches[parent[branch.id]].children.push(branch);
    return held.filter(({ id }) => parent[id] === id);
}

/** @param {Scene} scene @param {Branch} branch @param {number} totalBytes */
function roleBar({ process }, branch, totalBytes) {
    const parts = process.roles
        .map((role, index) => ({ ...role, bytes: branch.byRole[index] }))
        .filter(({ bytes }) => bytes)
        .sort((a, b) => b.bytes - a.bytes)
        .map(({ label, color, bytes }) =>
            element("i", {
                style: `width:${(100 * bytes) / totalBytes}%;background:${color}`,
                title: `${label}: ${formatBytes(bytes)}`,
            }),
        );
    return element("span", { class: "roles" }, ...parts);
}

/** @param {Scene} scene @returns {HTMLElement} */
export function modulesView(scene) {
    const { device, facts } = scene;
    if (!device.hasModules)
        return note(
            "This file does not know its tensors' modules. Those come from running a PyTorch model under memprof record.",
        );
    const models = growTree(scene, scene.memory.liveBlocks(scene.moment));
    if (!models.length) return note(`No block is known to have been live ${scene.momentLabel}.`);
    const totalBytes = models.reduce((sum, { bytes }) => sum + bytes, 0);
    const choices = chosen.get(device) ?? new Map();
    chosen.set(device, choices);

    /** @param {Branch} branch @param {boolean} isOpen */
    const opener = ({ id, children }, isOpen) => {
        if (!children.length) return element("span", { class: "opener" });
        const toggle = () => {
            choices.set(id, !isOpen);
            table.replaceWith(modulesView(scene));
            document.getElementById(`module-${id}`)?.focus({ preventScroll: true });
        };
        const attributes = { id: `module-${id}`, class: "link opener", title: "", "aria-expanded": String(isOpen) };
        return link(isOpen ? "▾" : "▸", toggle, attributes);
    };
    /** @param {Branch} branch @param {number} depth @returns {HTMLElement[]} */
    const rowsOf = (branch, depth) => {
        const [name, ownName, moduleClass] = [
            device.modules.name,
            device.modules.ownName,
            device.modules.moduleClass,
        ].map((column) => facts.texts[column[branch.id]]);
        const isOpen = choices.get(branch.id) ?? branch.bytes >= totalBytes * OPEN_SHARE;
        const search = () => update({ search: state.search === name ? "" : name });
        const title = element(
            "span",
            { class: "named", style: `padding-left:${depth * 16}px` },
            opener(branch, isOpen),
            nameLink(ownName, search, { title: `Show ${name} alone in the timeline` }),
            element("span", { class: "note" }, moduleClass),
        );
        const row = element(
            "tr",
            { class: classes({ dimmed: !branch.matches }), "data-name": name, "data-bytes": branch.bytes },
            element("td", {}, formatBytes(branch.bytes)),
            element("td", {}, formatPercent(branch.bytes, totalBytes)),
            element("td", { class: "text" }, title),
            element("td", { class: "chart" }, roleBar(scene, branch, totalBytes)),
        );
        return [row, ...(isOpen ? branch.children.flatMap((child) => rowsOf(child, depth + 1)) : [])];
    };
    const heads = Object.entries({ Live: "", Share: "", Module: "text", "By role": "chart" }).map(([title, look]) =>
        element("th", { class: look }, title),
    );
    const table = element(
        "table",
        { id: "modules" },
        element("thead", {}, element("tr", {}, ...heads)),
        element("tbody", {}, ...models.flatMap((model) => rowsOf(model, 0))),
    );
    return table;
}
