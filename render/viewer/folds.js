// The axis of time, with its start-up and its idle stretches drawn narrow. A position is a time on that axis. This
// repeats the mapping in src/analysis/usage/folds.c, which finds the stretches.

/** @type {TimeFolds} */
export const NO_FOLDS = { fromNs: [], toNs: [], drawnNs: [], isIdle: [] };

/** @param {TimeFolds} folds @param {number} timeNs */
export function positionOfTime({ fromNs, toNs, drawnNs }, timeNs) {
    let savedNs = 0;
    for (let fold = 0; fold < fromNs.length && timeNs > fromNs[fold]; fold++) {
        const lengthNs = toNs[fold] - fromNs[fold];
        if (timeNs < toNs[fold]) return fromNs[fold] - savedNs + ((timeNs - fromNs[fold]) / lengthNs) * drawnNs[fold];
        savedNs += lengthNs - drawnNs[fold];
    }
    return timeNs - savedNs;
}

/** @param {TimeFolds} folds @param {number} position */
export function timeAtPosition({ fromNs, toNs, drawnNs }, position) {
    let timeNs = position;
    for (let fold = 0; fold < fromNs.length && timeNs > fromNs[fold]; fold++) {
        const lengthNs = toNs[fold] - fromNs[fold];
        const within = timeNs - fromNs[fold];
        if (within < drawnNs[fold]) return fromNs[fold] + (within / drawnNs[fold]) * lengthNs;
        timeNs += lengthNs - drawnNs[fold];
    }
    return timeNs;
}

/**
 * The parts of a stretch of time within each of which the axis is even.
 * @param {TimeFolds} folds
 * @param {number} fromNs
 * @param {number} toNs
 */
export function evenParts(folds, fromNs, toNs) {
    const edges = [...Array.from(folds.fromNs), ...Array.from(folds.toNs)].filter(
        (edge) => edge > fromNs && edge < toNs,
    );
    const all = [fromNs, ...edges.sort((a, b) => a - b), toNs];
    return all.slice(1).map((endNs, index) => [all[index], endNs]);
}
