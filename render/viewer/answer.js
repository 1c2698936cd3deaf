// Brings the first screen to life: its remedies can be ticked, and its tensors and ranks clicked.
import { byId } from "./dom.js";
import { NOTHING_SELECTED, state, update, ZOOMED_OUT } from "./state.js";

/** @typedef {import("./scene.js").Scene} Scene */

/** The remedy whose tick last took the others' away, or 0. */
let replacedFor = 0;

/** @param {string} selector @param {ParentNode} within */
function all(selector, within = document) {
    return /** @type {HTMLElement[]} */ ([...within.querySelectorAll(selector)]);
}

/** One for each view, in their order. */
export function answers() {
    return all(".answer");
}

/** @param {number} view */
export function openView(view) {
    update({ ...NOTHING_SELECTED, ...ZOOMED_OUT, band: -1, remedies: 0, view });
}

/**
 * The page has a curve for each remedy alone, but only for some combinations. One that it lacks starts a new set.
 * @param {Scene} scene
 * @param {number} bit
 */
function toggleRemedy(scene, bit) {
    const wanted = (scene.prediction?.set ?? 0) ^ bit;
    const isKnown = !wanted || scene.device.predictions.some(({ set }) => set === wanted);
    update({ remedies: isKnown ? wanted : bit });
    if (!isKnown) replacedFor = bit;
}

/** @param {Scene} scene @param {HTMLElement} answer */
function showRemedies({ prediction }, answer) {
    for (const input of /** @type {HTMLInputElement[]} */ (all(".remedy input", answer))) {
        input.checked = ((prediction?.set ?? 0) & Number(input.value)) !== 0;
        input.closest(".remedy")?.classList.toggle("ticked", input.checked);
    }
    // A ticked remedy shows all of its code, and so needs more room.
    answer.classList.toggle("predicting", Boolean(prediction));
    if (replacedFor !== state.remedies) replacedFor = 0;
    for (const status of all(".prediction", answer)) {
        const alone = replacedFor ? "Tried only alone. " : "";
        status.textContent = prediction ? alone + prediction.sentence : (status.dataset.hint ?? "");
        status.title = status.textContent;
        status.dataset.verdict = prediction?.verdict ?? "";
        status.dataset.bytes = String(prediction?.peakBytes ?? "");
        status.classList.toggle("note", !prediction);
    }
}

/** @param {Scene} scene @param {number} view */
export function showAnswer(scene, view) {
    const sections = answers();
    const shown = sections[view];
    for (const answer of sections) answer.hidden = answer !== shown;
    byId("peak").removeAttribute("id");
    all(".peak h2", shown)[0].id = "peak";
    document.title = byId("peak").textContent ?? "";
    for (const tile of all("#processes [data-view]")) {
        const { process } = sections[Number(tile.dataset.view)].dataset;
        tile.setAttribute("aria-pressed", String(process === shown.dataset.process));
    }
    showRemedies(scene, shown);
}

/** @param {() => Scene} current */
export function listenToAnswers(current) {
    for (const tile of all("#processes [data-view]"))
        tile.addEventListener("click", () => openView(Number(tile.dataset.view)));
    for (const input of /** @type {HTMLInputElement[]} */ (all(".remedy input")))
        input.addEventListener("change", () => toggleRemedy(current(), Number(input.value)));
    for (const button of all("[data-selects]")) {
        const [key, value] = (button.dataset.selects ?? "").split("=");
        button.addEventListener("click", () => {
            update({ ...NOTHING_SELECTED, [key]: Number(value) });
            byId("details").scrollIntoView({ block: "nearest" });
        });
    }
    // What is folded away opens over the page, so a click anywhere else closes it.
    addEventListener("click", ({ target }) => {
        for (const fold of all(".folds details[open], #help[open]"))
            if (!(target instanceof Node && fold.contains(target))) fold.removeAttribute("open");
    });
}
