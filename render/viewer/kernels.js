// The table of kernels, copies and fills: those of the selected span, or else of the window.
import { classes, element, link, note } from "./dom.js";
import { state } from "./state.js";
import { sortableTable } from "./table.js";
import { formatCount, formatDuration } from "./units.js";

/**
 * Kernels' names differ only after their return types and namespaces, so those are left out, and the rest may wrap.
 * @param {import("./scene.js").Scene} scene
 * @param {number} span
 */
export function kernelLink(scene, span) {
    const name = scene.spanName(span);
    const short = name
        .slice(0, 1000)
        .replace(/^void /, "")
        .replace(/(\b\w+|\(anonymous namespace\))::/g, "");
    const button = link("", () => scene.selectSpan(span), { class: "link wrapping", title: name });
    button.append(element("span", { class: "kernel" }, short));
    return button;
}

/** @param {import("./scene.js").Scene} scene */
export function kernelsView(scene) {
    if (!scene.work.length)
        return note(
            "This file has no GPU activity. memprof record captures it; with a PyTorch snapshot, also give memprof render a trace of the same run.",
        );
    const { startNs, lengthNs, name } = scene.process.spans;
    const hasSpan = state.since >= 0;
    const [fromNs, toNs] = hasSpan
        ? [scene.memory.timeOf(state.since), scene.timeNs]
        : scene.window.map((position) => scene.timeAt(position));
    /** @type {Map<number, {count: number, totalNs: number, longest: number, runsNow: boolean}>} */
    const groups = new Map();
    for (const span of scene.workDuring(fromNs, toNs)) {
        const group = groups.get(name[span]) ?? { count: 0, totalNs: 0, longest: span, runsNow: false };
        group.count++;
        group.totalNs += lengthNs[span];
        if (lengthNs[span] > lengthNs[group.longest]) group.longest = span;
        group.runsNow ||= startNs[span] <= scene.timeNs && scene.timeNs <= startNs[span] + lengthNs[span];
        groups.set(name[span], group);
    }
    const table = sortableTable(
        "kernels",
        [...groups.values()],
        [
            { title: "Total", value: (row) => row.totalNs, show: (row) => formatDuration(row.totalNs) },
            { title: "Runs", value: (row) => row.count, show: (row) => formatCount(row.count) },
            {
                title: "Longest",
                value: (row) => lengthNs[row.longest],
                show: (row) => formatDuration(lengthNs[row.longest]),
            },
            {
                title: "Name",
                look: "text",
                value: (row) => scene.spanName(row.longest),
                show: (row) => kernelLink(scene, row.longest),
            },
        ],
        (row) => classes({ dimmed: scene.isSpanDimmed(row.longest), selected: row.runsNow }),
    );
    return element(
        "div",
        {},
        note(
            `Work in the ${hasSpan ? "selected span" : "window above"}. Marked rows were running ${scene.momentLabel}.`,
        ),
        table,
    );
}
