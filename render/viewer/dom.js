// Builds elements whose text is always text, and never markup.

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
 * The names whose condition holds, as the value of a `class` attribute.
 * @param {Record<string, unknown>} conditions
 */
export function classes(conditions) {
    return Object.keys(conditions)
        .filter((name) => conditions[name])
        .join(" ");
}
