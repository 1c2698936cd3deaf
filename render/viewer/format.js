// Numbers as people read them, the same as the command prints; and elements whose text is always text.

/** @param {number} bytes */
export function formatBytes(bytes) {
    if (bytes < 0) return `−${formatSize(-bytes)}`;
    return formatSize(bytes);
}

/** @param {number} bytes */
function formatSize(bytes) {
    if (bytes < 1024) return `${bytes} B`;
    let value = bytes / 1024;
    let unit = 0;
    for (; value >= 1023.5 && unit < 5; unit++) value /= 1024;
    return `${value.toFixed(value < 9.995 ? 2 : value < 99.95 ? 1 : 0)} ${"KMGTPE"[unit]}iB`;
}

/** @param {number} ns */
export function formatDuration(ns) {
    if (ns >= 1e9) return `${(ns / 1e9).toFixed(3)} s`;
    if (ns >= 1e6) return `${(ns / 1e6).toFixed(2)} ms`;
    return ns >= 1e3 ? `${(ns / 1e3).toFixed(1)} µs` : `${Math.round(ns)} ns`;
}

/** @param {number} count */
export function formatCount(count) {
    return count.toLocaleString("en-US");
}

/** @param {number} count @param {string} noun */
export function counted(count, noun) {
    return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} part @param {number} whole */
export function formatPercent(part, whole) {
    const percent = whole ? (100 * part) / whole : 0;
    if (percent > 99 && part < whole) return "99%";
    return part && percent < 0.5 ? "<1%" : `${percent.toFixed(0)}%`;
}

/** @param {number} high @param {number} low */
export function formatAddress(high, low) {
    return `0x${((BigInt(high) << 32n) | BigInt(low)).toString(16)}`;
}

/**
 * 1, 2 or 5 times a power of ten.
 * @param {number} least
 */
export function roundStep(least) {
    const power = 10 ** Math.floor(Math.log10(least));
    return power * ([1, 2, 5].find((factor) => least <= factor * power) ?? 10);
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...(Node | string)} children
 */
export function element(tag, attributes = {}, ...children) {
    const made = document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
    made.append(...children);
    return made;
}

/** @param {string} text @param {() => void} action @param {Record<string, string | number>} attributes */
export function link(text, action, attributes = {}) {
    const button = element("button", { type: "button", class: "link", title: text, ...attributes }, text);
    button.addEventListener("click", action);
    return button;
}

/** @param {string} id */
export function byId(id) {
    return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} text */
export function note(text) {
    return element("p", { class: "note" }, text);
}

/** @param {string} color */
export function swatch(color) {
    return element("i", { class: "swatch", style: `background:${color}` });
}

/**
 * How many of the sorted values are at most `value`.
 * @param {ArrayLike<number>} values
 * @param {number} value
 */
export function countUpTo(values, value) {
    let low = 0;
    let high = values.length;
    while (low < high) {
        const middle = (low + high) >>> 1;
        if (values[middle] <= value) low = middle + 1;
        else high = middle;
    }
    return low;
}
