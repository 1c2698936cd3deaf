// Builds elements whose text is always text, and never markup.

const LONGEST_WHOLE_WORD = 24;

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

/**
 * The text, with a chance to wrap after each dot and slash of a long path, which would else be broken anywhere.
 * @param {string} text
 */
export function breakable(text) {
    const words = text.length < 300 ? text.split(/(?= )/) : [];
    if (!words.some((word) => word.length > LONGEST_WHOLE_WORD)) return [text];
    return words.flatMap((word) => {
        if (word.length <= LONGEST_WHOLE_WORD) return [word];
        const parts = word.match(/[^./]*[./]+|[^./]+/g) ?? [];
        return parts.flatMap((part, index) => (index ? [element("wbr"), part] : [part]));
    });
}

/**
 * A link to a name, which may wrap.
 * @param {string} text
 * @param {() => void} action
 * @param {Record<string, string | number>} attributes
 */
export function nameLink(text, action, attributes = {}) {
    const button = link(text, action, { class: "link wrapping", ...attributes });
    button.replaceChildren(...breakable(text));
    return button;
}

/** @param {string} text @param {() => void} action @param {Record<string, string | number>} attributes */
export function link(text, action, attributes = {}) {
    const button = element("button", { type: "button", class: "link", title: text, ...attributes }, text);
    button.addEventListener("click", action);
    return button;
}

/** @param {string} id @param {string} text @param {boolean} isTicked @param {(isTicked: boolean) => void} action */
export function checkbox(id, text, isTicked, action) {
    const input = /** @type {HTMLInputElement} */ (element("input", { id, type: "checkbox" }));
    input.checked = isTicked;
    input.addEventListener("change", () => action(input.checked));
    return element("label", {}, input, text);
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
 * The names whose condition holds, as the value of a `class` attribute.
 * @param {Record<string, unknown>} conditions
 */
export function classes(conditions) {
    return Object.keys(conditions)
        .filter((name) => conditions[name])
        .join(" ");
}
