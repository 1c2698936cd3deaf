// The flame graph of live memory: callers above, and each frame as wide as the bytes beneath it.
import { classes, element, link, note } from "./dom.js";
import { formatBytes, formatPercent } from "./units.js";

/** @typedef {import("./scene.js").Scene} Scene */
/** @typedef {{label: string, bytes: number, matches: boolean, band: number, children: Map<string, Flame>}} Flame */

const LEAST_SHARE = 0.003;
const SEVERAL_BANDS = -1;
const NO_BAND_YET = -2;
/** @type {{showsAll: boolean, focus: string[]}} */
const flameOptions = { showsAll: false, focus: [] };

/**
 * Outermost first. A block with no stack is its site alone.
 * @param {Scene} scene
 * @param {number} stack
 */
function flamePath(scene, stack) {
    const frames = scene.framesOf(stack);
    const shown = frames.filter((frame) => flameOptions.showsAll || !scene.isFolded(frame));
    if (!shown.length || scene.isNote(frames[0])) return [scene.process.sites[scene.process.stacks.site[stack]]];
    return shown.reverse().map((frame) => scene.frameLabel(frame));
}

/** @param {string} label @returns {Flame} */
function emptyFlame(label) {
    return { label, bytes: 0, matches: false, band: NO_BAND_YET, children: new Map() };
}

/** @param {Scene} scene @param {Flame} node @param {Share} share */
function addShare(scene, node, { stack, bytes, band }) {
    node.bytes += bytes;
    node.matches ||= !scene.matches || scene.matches.stacks[stack] === 1;
    if (node.band === NO_BAND_YET) node.band = band;
    else if (node.band !== band) node.band = SEVERAL_BANDS;
}

/** @param {Scene} scene */
function buildFlame(scene) {
    const root = emptyFlame("all live memory");
    for (const share of scene.memory.liveByStack(scene.moment)) {
        let node = root;
        addShare(scene, root, share);
        for (const label of flamePath(scene, share.stack)) {
            const child = node.children.get(label) ?? emptyFlame(label);
            node.children.set(label, child);
            addShare(scene, child, share);
            node = child;
        }
    }
    return root;
}

/**
 * The frame that the reader has widened, if it is live at this moment.
 * @param {Flame} root
 */
function focusedFlame(root) {
    /** @type {Flame | undefined} */
    let node = root;
    for (const label of flameOptions.focus) node = node?.children.get(label);
    return node;
}

/** @param {Scene} scene @returns {HTMLElement} */
export function flameView(scene) {
    const root = buildFlame(scene);
    if (!root.bytes) return note(`Nothing was live ${scene.momentLabel}.`);
    const redraw = (/** @type {Partial<typeof flameOptions>} */ changes) => {
        Object.assign(flameOptions, changes);
        const fresh = flameView(scene);
        box.replaceWith(fresh);
        fresh.querySelector("button")?.focus({ preventScroll: true });
    };
    const focus = focusedFlame(root);
    /** @param {Flame} node @param {string[]} path @param {number} parentBytes @returns {HTMLElement} */
    const draw = (node, path, parentBytes) => {
        const text = `${node.label}: ${formatBytes(node.bytes)} (${formatPercent(node.bytes, root.bytes)})`;
        const color = node.band === SEVERAL_BANDS ? "var(--muted)" : scene.memory.colorOfBand(node.band);
        const bar = link(text, () => redraw({ focus: path }), {
            class: classes({ dimmed: !node.matches }),
            style: `--band:${color}`,
            "data-bytes": node.bytes,
        });
        const isAboveFocus = focus && path.length < flameOptions.focus.length;
        const children = [...node.children.values()]
            .filter((child) =>
                isAboveFocus
                    ? child.label === flameOptions.focus[path.length]
                    : child.bytes >= (focus ?? root).bytes * LEAST_SHARE,
            )
            .sort((a, b) => b.bytes - a.bytes)
            .map((child) => draw(child, [...path, child.label], isAboveFocus ? child.bytes : node.bytes));
        return element(
            "div",
            { style: `width:${(100 * node.bytes) / parentBytes}%` },
            bar,
            element("div", { class: "children" }, ...children),
        );
    };
    const toggle = link(flameOptions.showsAll ? "Fold framework frames" : "Show all frames", () =>
        redraw({ showsAll: !flameOptions.showsAll, focus: [] }),
    );
    const box = element(
        "div",
        {},
        element("p", { class: "note" }, "Callers are above. Click a frame to widen it. ", toggle),
        element("div", { id: "flame" }, draw(root, [], root.bytes)),
    );
    return box;
}
