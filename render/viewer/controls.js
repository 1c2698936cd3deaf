// The page's switches and keys.
import { openView } from "./answer.js";
import { byId } from "./dom.js";
import { NOTHING_SELECTED, state, update, ZOOMED_OUT } from "./state.js";
import { magnify, pan, zoom } from "./timeline.js";

/** @typedef {import("./scene.js").Scene} Scene */

const TABS = ["tensors", "modules", "sites", "flame", "segments", "kernels"];

/** @param {Scene} scene */
export function currentTab(scene) {
    if (TABS.includes(state.tab)) return state.tab;
    if (!scene.hasBlocks && scene.work.length) return "kernels";
    return scene.facts.hasShapes ? "tensors" : "sites";
}

function coloringButtons() {
    return [...byId("colorings").querySelectorAll("button")];
}

/** @param {string} id */
function inputById(id) {
    return /** @type {HTMLInputElement} */ (byId(id));
}

/** @param {Scene} scene */
function showStepControl(scene) {
    const { first, fromNs } = scene.device.steps;
    const place = scene.stepAt(scene.timeNs);
    byId("steps").hidden = !fromNs.length;
    const input = inputById("step");
    Object.assign(input, { min: first, max: first + fromNs.length - 1 });
    input.title = `Jump to a step, from ${input.min} to ${input.max}`;
    input.value = place >= 0 ? String(first + place) : "";
}

/** @param {Scene} scene @param {number} view */
export function showControls(scene, view) {
    const { device, memory } = scene;
    document.documentElement.dataset.theme = state.theme;
    const values = { view, axis: scene.countsEvents ? "events" : "time", search: state.search };
    for (const [id, value] of Object.entries(values)) Object.assign(byId(id), { value });
    inputById("axis").disabled = !device.hasTime || !memory.count || Boolean(device.sketch);
    inputById("search").disabled = Boolean(device.sketch);
    inputById("fold").checked = state.fold !== 0;
    byId("folding").hidden = !device.kneeBytes && !device.timeFolds.fromNs.length;
    byId("viewer").hidden = !scene.hasBlocks && !scene.rows.length && !memory.reservedAt(0);
    for (const id of ["below", "to-views"]) byId(id).hidden = Boolean(device.sketch);
    for (const button of coloringButtons()) {
        const { obstacle } = device.colorings[button.value];
        button.disabled = Boolean(obstacle) || !scene.hasBlocks;
        button.title = obstacle ? `Not here: ${obstacle}` : "";
        button.setAttribute("aria-pressed", String(scene.hasBlocks && button.value === scene.by));
    }
    showStepControl(scene);
    byId("tab-tensors").textContent = scene.facts.hasShapes ? "Tensors" : "Blocks";
    for (const tab of TABS) byId(`tab-${tab}`).setAttribute("aria-pressed", String(tab === currentTab(scene)));
}

/** @param {Scene} scene */
function nextColoring(scene) {
    const allowed = Object.keys(scene.device.colorings).filter((name) => !scene.device.colorings[name].obstacle);
    update({ by: allowed[(allowed.indexOf(scene.by) + 1) % allowed.length], band: -1 });
}

/** @param {Scene} scene @param {number} direction */
function moveStep(scene, direction) {
    scene.showStep(scene.stepAt(scene.timeNs) + direction);
}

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
function moveEntry(scene, by) {
    scene.goTo(Math.max(scene.moment, 0) + by);
}

/** @param {Scene} scene @param {number} direction */
function moveKernel(scene, direction) {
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
    if (scene.peakMoment < 0) update(NOTHING_SELECTED);
    else scene.goTo(scene.peakMoment);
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
    ArrowLeft: (scene) => moveEntry(scene, -1),
    ArrowRight: (scene) => moveEntry(scene, 1),
    j: (scene) => moveKernel(scene, -1),
    k: (scene) => moveKernel(scene, 1),
    "[": (scene) => moveStep(scene, -1),
    "]": (scene) => moveStep(scene, 1),
    c: nextColoring,
    z: () => update({ fold: state.fold ? 0 : 1 }),
    v: selectWindow,
    p: goToPeak,
    e: switchAxis,
    t: switchTheme,
    "/": () => byId("search").focus(),
    "?": () => byId("help").toggleAttribute("open"),
    Escape: () => update({ ...NOTHING_SELECTED, search: "", band: -1 }),
    ...Object.fromEntries(TABS.map((tab, index) => [index + 1, () => update({ tab })])),
};

/** @param {() => Scene} current */
export function listenToControls(current) {
    byId("view").addEventListener("change", () => openView(Number(inputById("view").value)));
    byId("search").addEventListener("input", () => update({ search: inputById("search").value }));
    byId("axis").addEventListener("change", () => switchAxis(current()));
    byId("fold").addEventListener("change", () => update({ fold: inputById("fold").checked ? 1 : 0 }));
    byId("theme").addEventListener("click", switchTheme);
    byId("to-views").addEventListener("click", () => byId("viewer").scrollIntoView({ behavior: "smooth" }));
    byId("step-back").addEventListener("click", () => moveStep(current(), -1));
    byId("step-on").addEventListener("click", () => moveStep(current(), 1));
    const jump = () => {
        const number = Math.round(inputById("step").valueAsNumber);
        if (Number.isFinite(number)) current().showStep(number - current().device.steps.first);
    };
    byId("step").addEventListener("change", jump);
    // The box may show the wanted step already, and then typing it changes nothing.
    byId("step").addEventListener("keydown", ({ key }) => key === "Enter" && jump());
    for (const button of coloringButtons())
        button.addEventListener("click", () => update({ by: button.value, band: -1 }));
    for (const tab of TABS) byId(`tab-${tab}`).addEventListener("click", () => update({ tab }));
    addEventListener("keydown", (event) => {
        const { target } = event;
        const isTyping =
            (target instanceof HTMLInputElement && target.type !== "checkbox") || target instanceof HTMLSelectElement;
        const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
        if (hasModifier || !KEYS[event.key]) return;
        if (isTyping && event.key !== "Escape") return;
        event.preventDefault();
        if (isTyping) byId("timeline").focus({ preventScroll: true });
        KEYS[event.key](current());
    });
}
