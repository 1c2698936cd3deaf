// The panel that tells of what is selected: a moment, a span of time, a block, a kernel or a site.
import { addressOf, formatAddress, isMadeUp } from "./address.js";
import { classes, element, link, nameLink, note } from "./dom.js";
import {
    EVENT_ALLOC,
    EVENT_FAILURE,
    EVENT_FREE,
    EVENT_FREE_REQUESTED,
    EVENT_SEGMENT_ALLOC,
    EVENT_SEGMENT_FREE,
    SPAN_COPY,
    SPAN_FILL,
    SPAN_KERNEL,
} from "./generated/constants.js";
import { kernelLink } from "./kernels.js";
import { markRows } from "./marks.js";
import { totalBytes } from "./memory.js";
import { countUpTo } from "./numbers.js";
import { isGpuWork } from "./scene.js";
import { siteLink } from "./sites.js";
import { select, state } from "./state.js";
import { counted, formatBytes, formatCount, formatDuration } from "./units.js";

/** @typedef {import("./scene.js").Scene} Scene */

const SHORT_LIST = 6;
/** @type {Record<number, string>} */
const BLOCK_EVENTS = {
    [EVENT_ALLOC]: "allocated",
    [EVENT_FREE]: "freed",
    [EVENT_FREE_REQUESTED]: "free requested for",
};
/** @type {Record<number, string>} */
const OTHER_EVENTS = {
    [EVENT_SEGMENT_ALLOC]: "a segment taken",
    [EVENT_SEGMENT_FREE]: "a segment given back",
    [EVENT_FAILURE]: "out of memory",
};
/** @type {Record<number, string>} */
const WORK_TITLES = { [SPAN_KERNEL]: "Kernel", [SPAN_COPY]: "Copy", [SPAN_FILL]: "Fill" };

/** @param {string} text */
function heading(text) {
    return element("h3", {}, text);
}

/** @param {string} name @param {Node | string} value @param {number} [bytes] */
function factElements(name, value, bytes) {
    const definition = element("dd", { "data-fact": name }, value);
    if (bytes !== undefined) definition.dataset.bytes = String(bytes);
    return [element("dt", {}, name), definition];
}

/**
 * Those with no value are left out.
 * @param {[string, Node | string, number?][]} facts
 */
function factList(facts) {
    const known = facts.filter(([, value]) => value);
    return element("dl", {}, ...known.flatMap(([name, value, bytes]) => factElements(name, value, bytes)));
}

/** @param {string} name @param {number} bytes @returns {[string, string, number]} */
function sizeFact(name, bytes, suffix = "") {
    return [name, formatBytes(bytes) + suffix, bytes];
}

/** @param {[string, Node][]} rows @param {number} total @param {string} otherwise */
function shortList(rows, total, otherwise) {
    if (!total) return note(otherwise);
    const items = rows.map(([figure, name]) => element("li", {}, element("span", { class: "figure" }, figure), name));
    if (total > rows.length)
        items.push(element("li", { class: "note" }, `and ${formatCount(total - rows.length)} more`));
    return element("ul", {}, ...items);
}

/** @param {Scene} scene @param {{site: number, bytes: number, band: number}[]} sites @param {string} otherwise */
function siteList(scene, sites, otherwise) {
    return shortList(
        sites.slice(0, SHORT_LIST).map(({ site, bytes, band }) => [formatBytes(bytes), siteLink(scene, site, band)]),
        sites.length,
        otherwise,
    );
}

/** @param {Scene} scene @param {number[]} spans @param {string} otherwise */
function workList(scene, spans, otherwise) {
    /** @param {number} span @returns {[string, Node]} */
    const rowOf = (span) => [formatDuration(scene.process.spans.lengthNs[span]), kernelLink(scene, span)];
    const rows = spans.slice(0, SHORT_LIST).map(rowOf);
    return shortList(rows, spans.length, scene.work.length ? otherwise : "This file has no GPU activity.");
}

/** @param {Scene} scene @param {number} block */
function blockName({ facts, process, memory }, block) {
    const owner = facts.owner(block, "name") || facts.module(block) || process.sites[memory.siteOf(block)];
    return `${facts.form(block, "shape")} ${owner}`.trim();
}

/** @param {Scene} scene @param {number} block */
function blockLink(scene, block, text = blockName(scene, block)) {
    return nameLink(text, () => select({ block }));
}

/**
 * Framework frames are folded, one click from the full stack.
 * @param {Scene} scene
 * @param {number} stack
 * @returns {HTMLElement}
 */
function stackView(scene, stack, showsAll = false) {
    const { texts, frames: all } = scene.process;
    const frames = scene.framesOf(stack);
    if (!frames.length) return note("No stack was recorded.");
    if (scene.isNote(frames[0])) return note(`No stack: ${scene.frameLabel(frames[0]).replace("no stack: ", "")}.`);
    const shown = frames.filter((frame) => showsAll || !scene.isFolded(frame));
    const items = shown.map((frame) => {
        const title = `${texts[all.name[frame]]}\n${texts[all.file[frame]]}`;
        return element("li", { class: classes({ note: scene.isFolded(frame) }), title }, scene.frameLabel(frame));
    });
    const list = element("ol", { class: "stack" }, ...items);
    if (shown.length < frames.length) {
        const unfold = () => list.replaceWith(stackView(scene, stack, true));
        list.append(element("li", {}, link(`Show ${counted(frames.length - shown.length, "folded frame")}`, unfold)));
    }
    return list;
}

/** @param {Scene} scene */
function levelFacts(scene) {
    const { memory, moment } = scene;
    if (moment < 0) return [sizeFact("Live", scene.device.peakBytes)];
    if (!scene.hasBlocks) return [];
    const live = sizeFact("Live", memory.levels[moment]);
    return memory.knowsReserved ? [live, sizeFact("Reserved", memory.reservedAt(moment))] : [live];
}

/** @param {Scene} scene */
function latestEntry(scene) {
    const { events, blocks } = scene.device;
    const kind = events.kind[scene.moment - 1];
    if (!(kind in BLOCK_EVENTS)) return OTHER_EVENTS[kind] ?? "";
    const block = events.subject[scene.moment - 1];
    return blockLink(scene, block, `${BLOCK_EVENTS[kind]} ${formatBytes(blocks.bytes[block])}`);
}

/**
 * Such as "step 3, backward".
 * @param {Scene} scene
 */
function describePlaceInLoop(scene) {
    const { timeNs } = scene;
    const names = markRows(scene).map(({ stretches, describe }) => {
        const place = countUpTo(stretches.fromNs, timeNs) - 1;
        return place >= 0 && timeNs <= stretches.toNs[place] ? describe(place).name : "";
    });
    return names.filter(Boolean).join(", ");
}

/** @param {Scene} scene */
function momentDetails(scene) {
    const { memory, moment, device } = scene;
    const running = [
        heading("Running on the GPU"),
        workList(scene, scene.workDuring(scene.timeNs, scene.timeNs), "Nothing was running."),
    ];
    if (!scene.hasBlocks)
        return [
            element("h2", {}, "No memory data"),
            note(
                scene.work.length
                    ? "Click a kernel for its launch call and range."
                    : "There is nothing to select in this file.",
            ),
        ];
    if (moment < 0)
        return [
            element("h2", {}, `Memory ${scene.momentLabel}`),
            factList(levelFacts(scene)),
            note("The timeline no longer holds this moment, but its sites and stacks are exact."),
        ];
    const live = memory
        .liveBlocks(moment)
        .filter((block) => scene.matches?.block(block) ?? true)
        .sort((a, b) => device.blocks.bytes[b] - device.blocks.bytes[a]);
    return [
        element("h2", {}, `Memory ${scene.momentLabel}`),
        factList([...levelFacts(scene), ["During", describePlaceInLoop(scene)], ["Latest entry", latestEntry(scene)]]),
        heading(`Largest of ${counted(live.length, scene.matches ? "matching block" : "live block")}`),
        shortList(
            live
                .slice(0, SHORT_LIST)
                .map((block) => [formatBytes(device.blocks.bytes[block]), blockLink(scene, block)]),
            live.length,
            "None.",
        ),
        ...(scene.work.length ? running : []),
    ];
}

/** @param {Scene} scene @param {number} fromNs @param {number} toNs */
function kernelsLaunched(scene, fromNs, toNs) {
    const { startNs, kind } = scene.process.spans;
    return scene.work.filter((span) => {
        const call = scene.launchOf(span);
        const launchedNs = startNs[call < 0 ? span : call];
        return kind[span] === SPAN_KERNEL && launchedNs >= fromNs && launchedNs <= toNs;
    });
}

/** @param {Scene} scene @param {number} block @returns {[string, Node | string, number?][]} */
function tensorFacts(scene, block) {
    const { facts, memory, device } = scene;
    const moduleClass = facts.owner(block, "moduleClass");
    const holder = facts.holder(block, scene.timeNs);
    return [
        sizeFact("Size", device.blocks.bytes[block]),
        ["Shape", facts.form(block, "shape")],
        ["Type", facts.form(block, "type")],
        [device.rolesAreInferred ? "Role (inferred)" : "Role", facts.role(block)],
        ["Name", facts.owner(block, "name")],
        ["Module", `${facts.module(block)}${moduleClass ? ` (${moduleClass})` : ""}`],
        ["Operator", facts.operator(block)],
        ["Held by", holder ? `${holder.path}, as found at ${formatDuration(holder.timeNs)}` : ""],
        ["Site", siteLink(scene, memory.siteOf(block), memory.bandOf(block))],
    ];
}

/** @param {Scene} scene @param {number} block */
function blockTitle({ facts }, block) {
    return element("h2", {}, facts.form(block, "shape") ? "Tensor" : "Block");
}

/** @param {Scene} scene @param {number} block of a peak that the timeline no longer holds */
function peakBlockDetails(scene, block) {
    return [
        blockTitle(scene, block),
        factList(tensorFacts(scene, block)),
        heading("Allocated at"),
        stackView(scene, scene.device.blocks.stack[block]),
    ];
}

/** @param {Scene} scene @param {number} block */
function blockDetails(scene, block) {
    if (block >= scene.memory.blockCount) return peakBlockDetails(scene, block);
    const { memory, device, process } = scene;
    const { born, died, stream, pool, stack } = device.blocks;
    const address = addressOf(device.blocks, block);
    const fromNs = memory.timeOf(born[block]);
    const toNs = died[block] ? memory.timeOf(died[block]) : process.endNs;
    const launched = kernelsLaunched(scene, fromNs, toNs);
    const hasBothEnds = born[block] && died[block];
    const lifetime = `${hasBothEnds ? "" : "at least "}${formatDuration(toNs - fromNs)}`;
    const when = (/** @type {number} */ moment) => link(scene.describe(moment), () => scene.goTo(moment, { block }));
    return [
        blockTitle(scene, block),
        factList([
            ...tensorFacts(scene, block),
            ["Allocated", born[block] ? when(born[block]) : "before the timeline starts"],
            ["Freed", died[block] ? when(died[block]) : "never"],
            ["Lifetime", device.hasTime && device.hasHistory ? lifetime : ""],
            ["Stream", device.knowsStreams ? process.texts[stream[block]] || "default" : "unknown"],
            ["Pool", process.texts[pool[block]]],
            ["Address", device.hasAddresses && !isMadeUp(address) ? formatAddress(address) : ""],
        ]),
        heading("Allocated at"),
        stackView(scene, stack[block]),
        ...(died[block] ? [heading("Freed at"), stackView(scene, device.events.stack[died[block] - 1])] : []),
        heading(`${counted(launched.length, "kernel")} launched during its life`),
        workList(scene, launched, "None."),
    ];
}

/** @param {Scene} scene @param {number} span */
function spanDetails(scene, span) {
    const { texts, spans, lanes } = scene.process;
    const call = scene.launchOf(span);
    const isWork = isGpuWork(spans.kind[span]);
    const fullest = scene.memory.fullest(
        scene.memory.momentAt(spans.startNs[span] - 1),
        scene.memory.momentAt(spans.startNs[span] + spans.lengthNs[span]),
    );
    const launch =
        call < 0
            ? "not in this file"
            : `${scene.spanName(call)} at ${formatDuration(spans.startNs[call])}, on ${lanes[spans.lane[call]].label}`;
    return [
        element("h2", {}, WORK_TITLES[spans.kind[span]] ?? "Range"),
        element("p", { class: "name" }, scene.spanName(span)),
        factList([
            ["Started", `${formatDuration(spans.startNs[span])}, on ${lanes[spans.lane[span]].label}`],
            ["Took", formatDuration(spans.lengthNs[span])],
            ["Launched by", isWork ? launch : ""],
            ["Operator", texts[spans.operator[span]]],
            ["Range", texts[spans.range[span]]],
            ...levelFacts(scene),
            ...(isWork || !scene.memory.count ? [] : [sizeFact("Its peak", scene.memory.levels[fullest])]),
        ]),
        element("pre", {}, texts[spans.details[span]]),
    ];
}

/** @param {Scene} scene @param {number} since @param {number} until */
function stretchDetails(scene, since, until) {
    const { memory } = scene;
    const { born, died } = scene.device.blocks;
    const sitesOf = (/** @type {(block: number) => boolean} */ wanted) =>
        memory.bySite(memory.byStack(memory.blocksWhere(wanted)));
    const kept = sitesOf((block) => born[block] > since && memory.isLive(block, until));
    const freed = sitesOf((block) => memory.isLive(block, since) && !memory.isLive(block, until));
    const passing = sitesOf((block) => born[block] > since && died[block] > 0 && died[block] <= until);
    const freedAt = new Map(freed.map(({ site, bytes }) => [site, bytes]));
    const grew = kept
        .map((share) => ({ ...share, bytes: share.bytes - (freedAt.get(share.site) ?? 0) }))
        .filter(({ bytes }) => bytes > 0);
    return [
        element(
            "h2",
            {},
            `From ${scene.describe(since)} to ${scene.describe(until)} `,
            link("zoom", () => scene.show(scene.positionOf(since), scene.positionOf(until))),
        ),
        factList([
            sizeFact("Change", memory.levels[until] - memory.levels[since]),
            sizeFact("Highest", memory.levels[memory.fullest(since, until)]),
            sizeFact("Survived", totalBytes(kept), ", allocated here and still live"),
            sizeFact("Freed", totalBytes(freed), ", that was live before"),
            sizeFact("Came and went", totalBytes(passing)),
        ]),
        heading("Grew"),
        siteList(
            scene,
            grew.sort((a, b) => b.bytes - a.bytes),
            "No site grew.",
        ),
        heading("Was freed"),
        siteList(scene, freed, "Nothing older was freed."),
        heading("Survived"),
        siteList(scene, kept, "Nothing that was allocated here."),
    ];
}

/** @param {Scene} scene @param {number} site */
function siteDetails(scene, site) {
    const stacks = scene.memory
        .liveByStack(scene.moment)
        .filter(({ stack }) => scene.process.stacks.site[stack] === site)
        .sort((a, b) => b.bytes - a.bytes);
    return [
        element("h2", {}, "Site"),
        element("p", { class: "name" }, scene.process.sites[site]),
        factList([
            sizeFact("Live", totalBytes(stacks), ` ${scene.momentLabel}, from ${counted(stacks.length, "stack")}`),
        ]),
        ...stacks
            .slice(0, 3)
            .flatMap(({ stack, bytes, blocks }) => [
                heading(`${formatBytes(bytes)} in ${counted(blocks, "block")}`),
                stackView(scene, stack),
            ]),
    ];
}

/** @param {Scene} scene */
export function detailsOf(scene) {
    if (state.block >= 0 && state.block < scene.device.blocks.bytes.length) return blockDetails(scene, state.block);
    if (state.span >= 0 && state.span < scene.process.spans.kind.length) return spanDetails(scene, state.span);
    if (state.site >= 0 && state.site < scene.process.sites.length) return siteDetails(scene, state.site);
    if (state.since >= 0 && state.since <= scene.moment) return stretchDetails(scene, state.since, scene.moment);
    return momentDetails(scene);
}
