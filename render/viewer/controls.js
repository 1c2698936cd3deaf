// The page's switches and keys.
import { byId } from "./dom.js";
import { NOTHING_SELECTED, state, update, ZOOMED_OUT } from "./state.js";
import { magnify, pan, zoom } from "./timeline.js";

/** @typedef {import("./scene.js").Scene} Scene */

export const TABS = ["sites", "flame", "segments", "kernels"];

function switchTheme() {
    const isDark = state.theme ? state.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    update({ theme: isDark ? "light" : "dark" });
}

/** @param {Scene} scene */
function switchAxis(scene) {
    const times = scene.window.map((position) => scene.timeAt(position));
    const wasZoomed = state.from >= 0;
    update({ axis: state.axis === "events" ? "time" : "events", from: -1, to: -1 });
    if (wasZoomed) scene.show(scene.positionAt(times[0]), scene.positionAt(times[1]));
}

/** @param {Scene} scene @param {number} by */
function stepBy(scene, by) {
    scene.goTo(Math.max(scene.moment, 0) + by);
}

/** @param {Scene} scene @param {number} direction */
function stepWork(scene, direction) {
    const { startNs } = scene.process.spans;
    const at =
        state.span >= 0
            ? scene.work.indexOf(state.span) + direction
            : scene.work.findIndex((span) => startNs[span] >= scene.timeNs);
    if (scene.work[at] !== undefined) scene.selectSpan(scene.work[at]);
}

/** @param {Scene} scene */
function selectWindow(scene) {
    const [from, to] = scene.window;
    update({ ...NOTHING_SELECTED, since: scene.momentAt(from), at: scene.momentAt(to) });
}

/** @param {Scene} scene */
function goToPeak(scene) {
    if (scene.device.peakEvents < 0) update(NOTHING_SELECTED);
    else scene.goTo(scene.device.peakEvents);
}

/** @type {Record<string, (scene: Scene) => void>} */
const KEYS = {
    w: () => zoom(1 / 1.5),
    "+": () => zoom(1 / 1.5),
    s: () => zoom(1.5),
    "-": () => zoom(1.5),
    a: () => pan(-0.2),
    d: () => pan(0.2),
    r: () => magnify(1 / 2),
    f: () => magnify(2),
    0: () => update(ZOOMED_OUT),
    ArrowLeft: (scene) => stepBy(scene, -1),
    ArrowRight: (scene) => stepBy(scene, 1),
    j: (scene) => stepWork(scene, -1),
    k: (scene) => stepWork(scene, 1),
    v: selectWindow,
    p: goToPeak,
    e: switchAxis,
    t: switchTheme,
    "/": () => byId("search").focus(),
    "?": () => byId("help").toggleAttribute("open"),
    Escape: () => update({ ...NOTHING_SELECTED, search: "" }),
    ...Object.fromEntries(TABS.map((tab, index) => [index + 1, () => update({ tab })])),
};

/** @param {() => Scene} current */
export function listenToControls(current) {
    const typedIn = (/** @type {string} */ id) => /** @type {HTMLInputElement} */ (byId(id)).value;
    byId("view").addEventListener("change", () =>
        update({ ...NOTHING_SELECTED, ...ZOOMED_OUT, view: Number(typedIn("view")) }),
    );
    byId("search").addEventListener("input", () => update({ search: typedIn("search") }));
    byId("axis").addEventListener("change", () => switchAxis(current()));
    byId("theme").addEventListener("click", switchTheme);
    for (const tab of TABS) byId(`tab-${tab}`).addEventListener("click", () => update({ tab }));
    for (const button of document.querySelectorAll("[data-site]"))
        button.addEventListener("click", () =>
            update({ ...NOTHING_SELECTED, site: Number(button.getAttribute("data-site")) }),
        );
    addEventListener("keydown", (event) => {
        const isTyping = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
        const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
        if (hasModifier || !KEYS[event.key]) return;
        if (isTyping && event.key !== "Escape") return;
        event.preventDefault();
        if (isTyping) byId("timeline").focus({ preventScroll: true });
        KEYS[event.key](current());
    });
}
