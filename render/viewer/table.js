// A table that sorts by any column.
import { element, link, note } from "./dom.js";
import { formatCount } from "./units.js";

/**
 * A column's `look` is a class of page.css; with none, it holds figures. With no `show`, its value is shown.
 * @template Row
 * @typedef {{title: string, look?: string, value: (row: Row) => number | string, show?: (row: Row) => Node | string}} TableColumn
 */

const MOST_ROWS = 200;
/**
 * For each table: the title of the column that it is sorted by, and whether the other way round.
 * @type {Map<string, [string, boolean]>}
 */
const sortings = new Map();

/**
 * Texts from A to Z, and numbers from the largest down.
 * @param {number | string} a
 * @param {number | string} b
 */
function compare(a, b) {
    return typeof a === "string" ? a.localeCompare(String(b)) : Number(b) - a;
}

/**
 * @template Row
 * @param {string} name
 * @param {Row[]} rows
 * @param {TableColumn<Row>[]} columns
 * @param {(row: Row) => string} classOf
 * @returns {HTMLElement}
 */
export function sortableTable(name, rows, columns, classOf) {
    const [title, reversed] = sortings.get(name) ?? ["", false];
    const sorted = Math.max(
        columns.findIndex((column) => column.title === title),
        0,
    );
    const key = columns[sorted].value;
    const ordered = [...rows].sort((a, b) => (reversed ? compare(key(b), key(a)) : compare(key(a), key(b))));
    const direction = reversed ? "ascending" : "descending";
    const heads = columns.map((column, index) => {
        const sort = () => {
            sortings.set(name, [column.title, index === sorted && !reversed]);
            const fresh = sortableTable(name, rows, columns, classOf);
            box.replaceWith(fresh);
            fresh.querySelectorAll("th button").forEach((button, at) => {
                if (at === index) /** @type {HTMLElement} */ (button).focus();
            });
        };
        return element(
            "th",
            { class: column.look ?? "", "aria-sort": index === sorted ? direction : "none" },
            link(column.title, sort),
        );
    });
    const body = ordered
        .slice(0, MOST_ROWS)
        .map((row) =>
            element(
                "tr",
                { class: classOf(row) },
                ...columns.map(({ look = "", value, show }) =>
                    element("td", { class: look, "data-value": value(row) }, show ? show(row) : String(value(row))),
                ),
            ),
        );
    const box = element(
        "div",
        {},
        element(
            "table",
            { id: name },
            element("thead", {}, element("tr", {}, ...heads)),
            element("tbody", {}, ...body),
        ),
    );
    if (rows.length > MOST_ROWS) box.append(note(`The first ${MOST_ROWS} of ${formatCount(rows.length)}.`));
    return box;
}
