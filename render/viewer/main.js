// Starts the viewer, and redraws what a change of state affects.
import { listenToControls, TABS } from "./controls.js";
import { detailsOf } from "./details.js";
import { byId } from "./dom.js";
import { flameView } from "./flame.js";
import { kernelsView } from "./kernels.js";
import { totalBytes } from "./memory.js";
import { unpack } from "./payload.js";
import { Scene } from "./scene.js";
import { findMatches } from "./search.js";
import { segmentsView } from "./segments.js";
import { sitesView } from "./sites.js";
import { onUpdate, state, stateInAddress, update, ZOOMED_OUT } from "./state.js";
import { drawTimeline, listenToTimeline } from "./timeline.js";
import { counted, formatBytes } from "./units.js";

/** @param {Scene} scene */
function describeMatches(scene) {
    const { matches, memory, moment } = scene;
    if (!matches) return "";
    const live =
        moment < 0
            ? memory.liveByStack(moment).filter(({ stack }) => matches.stacks[stack])
            : memory.byStack(memory.blocksWhere((block) => memory.isLive(block, moment) && matches.block(block)));
    const work = scene.work.filter((span) => !scene.isSpanDimmed(span)).length;
    const inMemory = `${formatBytes(totalBytes(live))} live matches`;
    return work ? `${inMemory}, and ${counted(work, "kernel")}` : inMemory;
}

/** @param {Scene} scene @param {number} view */
function showControls(scene, view) {
    const peak = byId("peak");
    peak.textContent = scene.device.headline;
    peak.dataset.bytes = String(scene.device.peakBytes);
    document.documentElement.dataset.theme = state.theme;
    document.querySelectorAll(".answer").forEach((section, index) => {
        section.toggleAttribute("hidden", index !== view);
    });
    const values = { view, axis: scene.countsEvents ? "events" : "time", search: state.search };
    for (const [id, value] of Object.entries(values)) Object.assign(byId(id), { value });
    byId("axis").toggleAttribute("disabled", !scene.device.hasTime || !scene.memory.count);
    byId("viewer").hidden = !scene.device.bands.length && !scene.rows.length && !scene.memory.reservedAt(0);
    for (const tab of TABS) byId(`tab-${tab}`).setAttribute("aria-pressed", String(tab === state.tab));
}

/** @param {Scene} scene */
function showPanels(scene) {
    const focused = document.activeElement?.id;
    const views = [sitesView, flameView, segmentsView, kernelsView];
    byId("panel").replaceChildren(views[Math.max(TABS.indexOf(state.tab), 0)](scene));
    byId("details").replaceChildren(...detailsOf(scene));
    byId("moment").textContent = scene.device.bands.length ? scene.momentLabel : "";
    byId("matches").textContent = describeMatches(scene);
    if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

async function start() {
    const payload = await unpack(byId("payload").textContent ?? "");
    const views = payload.processes.flatMap((process) => process.devices.map((device) => ({ process, device })));
    /** @type {Scene} */
    let scene;
    /** @type {Set<string>} */
    let pending = new Set();
    const viewIndex = () => (views[state.view] ? state.view : payload.start.view);
    const redraw = () => {
        const changed = [...pending];
        pending = new Set();
        const onlyMoved = changed.every((key) => key in ZOOMED_OUT);
        if (!onlyMoved) showControls(scene, viewIndex());
        drawTimeline(scene);
        if (!onlyMoved || state.tab === "kernels") showPanels(scene);
        document.body.dataset.ready = "1";
    };
    const refresh = (/** @type {Set<string>} */ changed) => {
        const { process, device } = views[viewIndex()];
        const isNew = scene?.device !== device;
        if (isNew) scene = new Scene(process, device);
        if (changed.has("search") || (isNew && state.search)) {
            scene.matches = findMatches(scene, state.search);
            scene.memory.dimAllBut(scene.matches?.block ?? null);
        }
        if (!pending.size && changed.size) requestAnimationFrame(redraw);
        for (const key of changed) pending.add(key);
    };
    document.body.classList.add("interactive");
    onUpdate(refresh);
    const { fromNs, toNs, events } = payload.start;
    update(location.hash.length > 1 ? stateInAddress() : { from: fromNs, to: toNs, at: events });
    refresh(new Set(["view"]));
    redraw();
    listenToTimeline();
    listenToControls(() => scene);
    addEventListener("hashchange", () => update(stateInAddress()));
    addEventListener("resize", () => refresh(new Set(["size"])));
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => refresh(new Set(["theme"])));
}

start();
