// The flame graph of live memory: callers above, and each frame as wide as the bytes beneath it.
import { element, formatBytes, formatPercent, link, note } from "./format.js";

/** @typedef {import("./scene.js").Scene} Scene */
/** @typedef {{label: string, bytes: number, matches: boolean, site: number, children: Map<string, Flame>}} Flame */

const LEAST_SHARE = 0.003;
/** @type {{showsAll: boolean, focus: string[]}} */
const flameOptions = { showsAll: false, focus: [] };

/**
 * Outermost first. A block with no stack is its site alone.
 * @param {Scene} scene
 * @param {number} stack
 */
function flamePath(scene, stack) {
    const frames = scene.framesOf(stack);
    const { telling } = scene.process.frames;
    const shown = telling[frames[0]] === 2 ? [] : frames.filter((frame) => flameOptions.showsAll || telling[frame]);
    return shown.length
        ? shown.reverse().map((frame) => scene.frameLabel(frame))
        : [scene.process.sites[scene.process.stacks.site[stack]]];
}

/** @param {Scene} scene */
function buildFlame(scene) {
    const make = (/** @type {string} */ label) =>
        /** @type {Flame} */ ({ label, bytes: 0, matches: false, site: -2, children: new Map() });
    const root = make("all live memory");
    for (const { stack, bytes } of scene.memory.liveByStack(scene.moment)) {
        const site = scene.process.stacks.site[stack];
        let node = root;
        for (const label of [...flamePath(scene, stack), null]) {
            node.bytes += bytes;
            node.matches ||= !scene.matches || scene.matches.stacks[stack] === 1;
            node.site = node.site === -2 || node.site === site ? site : -1;
            if (label === null) break;
            const child = node.children.get(label) ?? make(label);
            node.children.set(label, child);
            node = child;
        }
    }
    return root;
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
    const focus = flameOptions.focus.reduce(
        (/** @type {Flame | undefined} */ node, label) => node?.children.get(label),
        root,
    );
    /** @param {Flame} node @param {string[]} path @param {number} parentBytes @returns {HTMLElement} */
    const draw = (node, path, parentBytes) => {
        const text = `${node.label}: ${formatBytes(node.bytes)} (${formatPercent(node.bytes, root.bytes)})`;
        const color = node.site < 0 ? "var(--muted)" : scene.memory.colorOf(node.site);
        const bar = link(text, () => redraw({ focus: path }), {
            class: node.matches ? "" : "dimmed",
            style: `--band:${color}`,
            "data-bytes": node.bytes,
        });
        const isOnPath = focus && path.length < flameOptions.focus.length;
        const children = [...node.children.values()]
            .filter((child) =>
                isOnPath
                    ? child.label === flameOptions.focus[path.length]
                    : child.bytes >= (focus ?? root).bytes * LEAST_SHARE,
            )
            .sort((a, b) => b.bytes - a.bytes)
            .map((child) => draw(child, [...path, child.label], isOnPath ? child.bytes : node.bytes));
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
