// The table of sites, at the selected moment.
import { element, formatBytes, formatCount, formatPercent, link, note, swatch } from "./format.js";
import { totalBytes } from "./memory.js";
import { state, update } from "./state.js";
import { sortableTable } from "./table.js";

/** @typedef {import("./scene.js").Scene} Scene */

/** @param {Scene} scene @param {number} site */
export function siteLink(scene, site) {
    return element(
        "span",
        { class: "named" },
        swatch(scene.memory.colorOf(site)),
        link(scene.process.sites[site], () => update({ site, block: -1, span: -1, since: -1 })),
    );
}

/** @param {Scene} scene */
export function sitesView(scene) {
    const stacks = scene.memory.liveByStack(scene.moment);
    const rows = scene.memory.bySite(stacks);
    const total = totalBytes(rows);
    if (!rows.length)
        return note(
            scene.device.bands.length ? `Nothing was live ${scene.momentLabel}.` : "This file has no blocks to list.",
        );
    const matched = new Set(
        stacks.filter(({ stack }) => scene.matches?.stacks[stack]).map(({ stack }) => scene.process.stacks.site[stack]),
    );
    return sortableTable(
        "sites",
        rows,
        [
            { title: "Live", value: (row) => row.bytes, show: (row) => formatBytes(row.bytes) },
            { title: "Share", value: (row) => row.bytes, show: (row) => formatPercent(row.bytes, total) },
            { title: "Blocks", value: (row) => row.blocks, show: (row) => formatCount(row.blocks) },
            { title: "Site", value: (row) => scene.process.sites[row.site], show: (row) => siteLink(scene, row.site) },
        ],
        (row) =>
            `${scene.matches && !matched.has(row.site) ? "dimmed" : ""} ${row.site === state.site ? "selected" : ""}`,
    );
}
