// The panel that tells of what is selected: a moment, a span of time, a block, a kernel or a site.
import { counted, element, formatAddress, formatBytes, formatDuration, link, note } from "./format.js";
import { FREE, totalBytes } from "./memory.js";
import { FILL, KERNEL } from "./scene.js";
import { siteLink } from "./sites.js";
import { state, update } from "./state.js";

/** @typedef {import("./scene.js").Scene} Scene */

const SHORT_LIST = 6;

/** @param {string} text */
function heading(text) {
    return element("h3", {}, text);
}

/**
 * Those with no value are left out.
 * @param {[string, Node | string, number?][]} facts
 */
function factList(facts) {
    return element(
        "dl",
        {},
        ...facts.flatMap(([name, value, bytes]) =>
            value
                ? [
                      element("dt", {}, name),
                      element(
                          "dd",
                          bytes === undefined ? { "data-fact": name } : { "data-fact": name, "data-bytes": bytes },
                          value,
                      ),
                  ]
                : [],
        ),
    );
}

/** @param {string} name @param {number} bytes @returns {[string, string, number]} */
function sizeFact(name, bytes, suffix = "") {
    return [name, formatBytes(bytes) + suffix, bytes];
}

/** @param {[string, Node][]} rows @param {number} total @param {string} otherwise */
function shortList(rows, total, otherwise) {
    if (!total) return note(otherwise);
    const items = rows.map(([figure, name]) => element("li", {}, element("span", { class: "figure" }, figure), name));
    return element(
        "ul",
        {},
        ...items,
        ...(total > rows.length ? [element("li", { class: "note" }, `and ${total - rows.length} more`)] : []),
    );
}

/** @param {Scene} scene @param {{site: number, bytes: number}[]} sites @param {string} otherwise */
function siteList(scene, sites, otherwise) {
    return shortList(
        sites.slice(0, SHORT_LIST).map(({ site, bytes }) => [formatBytes(bytes), siteLink(scene, site)]),
        sites.length,
        otherwise,
    );
}

/** @param {Scene} scene @param {number[]} spans @param {string} otherwise */
function workList(scene, spans, otherwise) {
    const rows = spans
        .slice(0, SHORT_LIST)
        .map(
            (span) =>
                /** @type {[string, Node]} */ ([
                    formatDuration(scene.process.spans.lengthNs[span]),
                    link(scene.spanName(span), () => scene.selectSpan(span)),
                ]),
        );
    return shortList(rows, spans.length, scene.work.length ? otherwise : "This file has no GPU activity.");
}

/** @param {Scene} scene @param {number} block */
function blockLink(scene, block, text = scene.process.sites[scene.memory.siteOf(block)]) {
    return link(text, () => update({ block, span: -1, site: -1, since: -1 }));
}

/**
 * Framework frames are folded, one click from the full stack.
 * @param {Scene} scene
 * @param {number} stack
 * @returns {HTMLElement}
 */
function stackView(scene, stack, showsAll = false) {
    const { telling, name, file } = scene.process.frames;
    const frames = scene.framesOf(stack);
    if (!frames.length) return note("No stack was recorded.");
    if (telling[frames[0]] === 2) return note(`No stack: ${scene.frameLabel(frames[0]).replace("no stack: ", "")}.`);
    const shown = frames.filter((frame) => showsAll || telling[frame]);
    const items = shown.map((frame) =>
        element(
            "li",
            {
                class: telling[frame] ? "" : "note",
                title: `${scene.process.texts[name[frame]]}\n${scene.process.texts[file[frame]]}`,
            },
            scene.frameLabel(frame),
        ),
    );
    const list = element("ol", { class: "stack" }, ...items);
    if (shown.length < frames.length)
        list.append(
            element(
                "li",
                {},
                link(`Show ${counted(frames.length - shown.length, "folded frame")}`, () =>
                    list.replaceWith(stackView(scene, stack, true)),
                ),
            ),
        );
    return list;
}

/** @param {Scene} scene */
function levelFacts(scene) {
    const { memory, moment } = scene;
    if (moment < 0) return [sizeFact("Live", scene.device.peakBytes)];
    return scene.device.bands.length
        ? [sizeFact("Live", memory.levels[moment]), sizeFact("Reserved", memory.reservedAt(moment))]
        : [];
}

/** @param {Scene} scene */
function momentDetails(scene) {
    const { memory, moment, device } = scene;
    const running = [
        heading("Running on the GPU"),
        workList(scene, scene.workDuring(scene.timeNs, scene.timeNs), "Nothing was running."),
    ];
    if (!device.bands.length)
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
        .blocksWhere((block) => memory.isLive(block, moment))
        .sort((a, b) => device.blocks.bytes[b] - device.blocks.bytes[a]);
    const kind = device.events.kind[moment - 1];
    const subject = device.events.subject[moment - 1];
    const verb = ["allocated", "freed", "free requested for"][kind];
    const latest =
        kind <= FREE + 1
            ? blockLink(scene, subject, `${verb} ${formatBytes(device.blocks.bytes[subject])}`)
            : (["a segment taken", "a segment given back", "out of memory"][kind - 3] ?? "");
    return [
        element("h2", {}, `Memory ${scene.momentLabel}`),
        factList([...levelFacts(scene), ["Latest entry", latest]]),
        heading(`Largest of ${counted(live.length, "live block")}`),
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

/** @param {Scene} scene @param {number} block */
function blockDetails(scene, block) {
    const { memory, device, process } = scene;
    const { bytes, born, died, high, low, stream, pool, stack } = device.blocks;
    const [fromNs, toNs] = [memory.timeOf(born[block]), died[block] ? memory.timeOf(died[block]) : process.endNs];
    const { call, startNs, kind } = process.spans;
    const launchedNs = (/** @type {number} */ span) => startNs[call[span] ? call[span] - 1 : span];
    const launched = scene.work.filter(
        (span) => kind[span] === KERNEL && launchedNs(span) >= fromNs && launchedNs(span) <= toNs,
    );
    const when = (/** @type {number} */ moment) => link(scene.describe(moment), () => scene.goTo(moment, { block }));
    return [
        element("h2", {}, "Block"),
        factList([
            sizeFact("Size", bytes[block]),
            ["Site", siteLink(scene, memory.siteOf(block))],
            ["Allocated", born[block] ? when(born[block]) : "before the timeline starts"],
            ["Freed", died[block] ? when(died[block]) : "never"],
            [
                "Lifetime",
                device.hasTime && device.hasHistory
                    ? `${born[block] && died[block] ? "" : "at least "}${formatDuration(toNs - fromNs)}`
                    : "",
            ],
            ["Stream", device.knowsStreams ? process.texts[stream[block]] : "unknown"],
            ["Pool", process.texts[pool[block]]],
            ["Address", device.hasAddresses && high[block] < 2 ** 31 ? formatAddress(high[block], low[block]) : ""],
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
    const call = spans.call[span] - 1;
    const isWork = spans.kind[span] >= KERNEL && spans.kind[span] <= FILL;
    const fullest = scene.memory.fullest(
        scene.memory.momentAt(spans.startNs[span] - 1),
        scene.memory.momentAt(spans.startNs[span] + spans.lengthNs[span]),
    );
    const launch =
        call < 0
            ? "not in this file"
            : `${scene.spanName(call)} at ${formatDuration(spans.startNs[call])}, on ${lanes[spans.lane[call]].label}`;
    return [
        element("h2", {}, isWork ? ["Kernel", "Copy", "Fill"][spans.kind[span] - KERNEL] : "Range"),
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
    const growth = new Map(kept.map(({ site, bytes }) => [site, bytes]));
    for (const { site, bytes } of freed) growth.set(site, (growth.get(site) ?? 0) - bytes);
    const grew = [...growth].filter(([, bytes]) => bytes > 0).map(([site, bytes]) => ({ site, bytes }));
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
    return state.since >= 0 && state.since <= scene.moment
        ? stretchDetails(scene, state.since, scene.moment)
        : momentDetails(scene);
}
