// The table of sites, at the selected moment.
import { classes, element, nameLink, note, swatch } from "./dom.js";
import { totalBytes } from "./memory.js";
import { select, state } from "./state.js";
import { sortableTable } from "./table.js";
import { formatBytes, formatCount, formatPercent } from "./units.js";

/** @typedef {import("./scene.js").Scene} Scene */

/** @param {Scene} scene @param {number} site @param {number} band of its blocks, or a negative number */
export function siteLink(scene, site, band) {
    return element(
        "span",
        { class: "named" },
        swatch(scene.memory.colorOfBand(band)),
        nameLink(scene.process.sites[site], () => select({ site })),
    );
}

/** @param {Scene} scene */
export function sitesView(scene) {
    const stacks = scene.memory.liveByStack(scene.moment);
    const rows = scene.memory.bySite(stacks);
    const total = totalBytes(rows);
    if (!rows.length)
        return note(scene.hasBlocks ? `Nothing was live ${scene.momentLabel}.` : "This file has no blocks to list.");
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
            {
                title: "Site",
                look: "text",
                value: (row) => scene.process.sites[row.site],
                show: (row) => siteLink(scene, row.site, row.band),
            },
        ],
        (row) => classes({ dimmed: scene.matches && !matched.has(row.site), selected: row.site === state.site }),
    );
}
