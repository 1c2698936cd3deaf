// The timeline's colours, with what each held at the selected moment. A click on one dims the others.
import { classes, element, nameLink, note, swatch } from "./dom.js";
import { state, update } from "./state.js";
import { formatBytes } from "./units.js";

/** @typedef {import("./scene.js").Scene} Scene */

/** @param {Scene} scene @param {number} band @param {number} bytes */
function legendRow(scene, band, bytes) {
    const { color, label, shortLabel } = scene.coloring.bands[band];
    const isAlone = band === state.band;
    const name = nameLink(shortLabel, () => update({ band: isAlone ? -1 : band }), {
        title: label,
        id: `band-${band}`,
        "aria-pressed": String(isAlone),
    });
    return element(
        "li",
        { class: classes({ dimmed: state.band >= 0 && !isAlone }), "data-label": label, "data-bytes": bytes },
        swatch(color),
        name,
        element("span", { class: "figure" }, bytes ? formatBytes(bytes) : ""),
    );
}

/** @param {Scene} scene */
export function legendOf(scene) {
    if (!scene.hasBlocks) return [];
    const sizes = scene.memory.liveByBand(scene.moment);
    const bands = scene.coloring.bands.map((_, band) => ({ band, bytes: sizes?.[band] ?? 0 }));
    const list = (/** @type {typeof bands} */ rows) =>
        element("ul", {}, ...rows.map(({ band, bytes }) => legendRow(scene, band, bytes)));
    const live = bands.filter(({ bytes }) => bytes).sort((a, b) => b.bytes - a.bytes);
    const others = bands.filter(({ bytes }) => !bytes);
    const inferred = scene.by === "role" && scene.device.rolesAreInferred ? ", by inferred role" : "";
    const parts = [];
    if (!sizes) parts.push(note("The timeline no longer holds the peak. Click a moment for its figures."));
    else parts.push(element("h3", {}, `Live ${scene.momentLabel}${inferred}`), list(live));
    if (sizes && !live.length) parts.push(note("Nothing."));
    if (scene.memory.knowsReserved && scene.moment >= 0) {
        const reserved = element("span", { class: "figure" }, formatBytes(scene.memory.reservedAt(scene.moment)));
        parts.push(
            element(
                "p",
                { class: "reserved" },
                element("i", { class: "line" }),
                element("span", {}, "reserved"),
                reserved,
            ),
        );
    }
    if (sizes && others.length) parts.push(element("h3", {}, "At other times"));
    if (others.length) parts.push(list(others));
    return parts;
}
