// What is being looked at. It lives in the URL's fragment, so that a view can be shared.

/** @type {State} */
const DEFAULTS = {
    view: -1,
    axis: "time",
    fold: 1,
    by: "",
    band: -1,
    remedies: 0,
    from: -1,
    to: -1,
    low: -1,
    high: -1,
    at: -1,
    time: -1,
    block: -1,
    span: -1,
    since: -1,
    site: -1,
    tab: "",
    search: "",
    theme: "",
};
export const ZOOMED_OUT = { from: -1, to: -1, low: -1, high: -1 };
export const NOTHING_SELECTED = { at: -1, time: -1, block: -1, span: -1, since: -1, site: -1 };

/** @type {State} */
export const state = { ...DEFAULTS };
/** @type {((changed: Set<string>) => void)[]} */
const listeners = [];
let saving = 0;

function save() {
    // A frame that was given the page as text, as in a notebook, has no address to change.
    if (location.protocol === "about:") return;
    const pairs = Object.entries(state).filter(([key, value]) => value !== DEFAULTS[/** @type {keyof State} */ (key)]);
    history.replaceState(null, "", `#${new URLSearchParams(pairs.map(([key, value]) => [key, String(value)]))}`);
}

/** @param {Partial<State>} changes */
export function update(changes) {
    const keys = /** @type {(keyof State)[]} */ (Object.keys(changes));
    const changed = new Set(keys.filter((key) => changes[key] !== state[key]));
    Object.assign(state, changes);
    // Browsers limit how often the address may change, and panning would exceed that.
    clearTimeout(saving);
    if ([...changed].some((key) => key in ZOOMED_OUT)) saving = setTimeout(save, 200);
    else if (changed.size) save();
    for (const listener of listeners) listener(changed);
}

/**
 * Selects a block or a site in place of whatever else was selected, and keeps the moment.
 * @param {Partial<State>} choice
 */
export function select(choice) {
    update({ block: -1, span: -1, site: -1, since: -1, ...choice });
}

/** @param {(changed: Set<string>) => void} listener */
export function onUpdate(listener) {
    listeners.push(listener);
}

/** @returns {State} */
export function stateInAddress() {
    const given = new URLSearchParams(location.hash.slice(1));
    const pairs = Object.entries(DEFAULTS).map(([key, usual]) => {
        const text = given.get(key);
        if (text === null || typeof usual === "string") return [key, text ?? usual];
        if (!Number.isFinite(Number(text))) return [key, usual];
        return [key, key === "from" || key === "to" ? Number(text) : Math.round(Number(text))];
    });
    return Object.fromEntries(pairs);
}
