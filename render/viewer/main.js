// Starts the viewer, and redraws what a change of state affects.
import { answers, listenToAnswers, showAnswer } from "./answer.js";
import { currentTab, listenToControls, showControls } from "./controls.js";
import { detailsOf } from "./details.js";
import { byId } from "./dom.js";
import { flameView } from "./flame.js";
import { kernelsView } from "./kernels.js";
import { legendOf } from "./legend.js";
import { totalBytes } from "./memory.js";
import { modulesView } from "./modules.js";
import { unpackProcess } from "./payload.js";
import { Scene } from "./scene.js";
import { findMatches } from "./search.js";
import { segmentsView } from "./segments.js";
import { sitesView } from "./sites.js";
import { onUpdate, state, stateInAddress, update, ZOOMED_OUT } from "./state.js";
import { tensorsView } from "./tensors.js";
import { drawTimeline, listenToTimeline } from "./timeline.js";
import { counted, formatBytes } from "./units.js";

/** @type {Record<string, (scene: Scene) => HTMLElement>} */
const VIEWS = {
    tensors: tensorsView,
    modules: modulesView,
    sites: sitesView,
    flame: flameView,
    segments: segmentsView,
    kernels: kernelsView,
};
/** These also follow the window. */
const VIEWS_OF_WINDOW = ["segments", "kernels"];

/** @type {Scene} */
let scene;
let shownView = -1;
/**
 * The keys of the state that have changed since the page was last drawn.
 * @type {Set<string>}
 */
let pending = new Set();
/**
 * Only one process is kept unpacked, however many the page has.
 * @type {{index: number, process: Promise<Process>} | undefined}
 */
let unpacked;

function describeMatches() {
    const { matches, memory, moment } = scene;
    if (!matches || !state.search.trim()) return "";
    const blocks = memory.liveBlocks(moment);
    const live = blocks.length
        ? memory.byStack(blocks.filter(matches.block))
        : memory.liveByStack(moment).filter(({ stack }) => matches.stacks[stack]);
    const work = scene.work.filter((span) => !scene.isSpanDimmed(span)).length;
    const inMemory = `${formatBytes(totalBytes(live))} live matches`;
    return work ? `${inMemory}, and ${counted(work, "kernel")}` : inMemory;
}

function showPanels() {
    const focused = document.activeElement?.id;
    byId("legend").replaceChildren(...legendOf(scene));
    byId("matches").textContent = describeMatches();
    if (!scene.device.sketch) {
        byId("panel").replaceChildren(VIEWS[currentTab(scene)](scene));
        byId("details").replaceChildren(...detailsOf(scene));
        byId("moment").textContent = scene.hasBlocks ? scene.momentLabel : "";
    }
    if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

function wantedView() {
    return answers()[state.view] ? state.view : Number(document.body.dataset.view);
}

function recolor() {
    scene.memory.coloring = scene.coloring;
    scene.matches = findMatches(scene, state.search, state.band < scene.coloring.bands.length ? state.band : -1);
    scene.memory.recolor(scene.coloring, scene.matches?.block ?? null);
}

function redraw() {
    const changed = [...pending];
    pending = new Set();
    if (shownView !== wantedView()) return;
    if (changed.some((key) => ["scene", "by", "band", "search"].includes(key))) recolor();
    const onlyMoved = changed.every((key) => key in ZOOMED_OUT);
    if (!onlyMoved) {
        showAnswer(scene, shownView);
        showControls(scene, shownView);
    }
    drawTimeline(scene);
    if (!onlyMoved || VIEWS_OF_WINDOW.includes(currentTab(scene))) showPanels();
    document.body.dataset.ready = "1";
}

/** Makes the scene of the wanted view. Another may be wanted by the time that its process is unpacked. */
async function changeScene() {
    const view = wantedView();
    const { process: processIndex, device } = answers()[view].dataset;
    const index = Number(processIndex);
    if (unpacked?.index !== index)
        unpacked = { index, process: unpackProcess(document.querySelectorAll(".payload")[index].textContent ?? "") };
    const process = await unpacked.process;
    if (view !== wantedView()) return;
    scene = new Scene(process, process.devices[Number(device)]);
    shownView = view;
    pending.add("scene");
    redraw();
}

/** @param {Set<string>} changed */
function refresh(changed) {
    if (changed.has("view")) changeScene();
    if (!pending.size && changed.size) requestAnimationFrame(redraw);
    for (const key of changed) pending.add(key);
}

async function start() {
    const { from, to, at, by } = document.body.dataset;
    update(location.hash.length > 1 ? stateInAddress() : { from: Number(from), to: Number(to), at: Number(at), by });
    document.body.classList.add("interactive");
    await changeScene();
    onUpdate(refresh);
    listenToTimeline();
    listenToControls(() => scene);
    listenToAnswers(() => scene);
    addEventListener("hashchange", () => update(stateInAddress()));
    addEventListener("resize", () => refresh(new Set(["size"])));
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => refresh(new Set(["theme"])));
}

start();
