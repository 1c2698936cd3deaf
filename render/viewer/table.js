// A table that sorts by any column.
import { element, link, note } from "./format.js";

const MOST_ROWS = 200;
/**
 * For each table: the column that it is sorted by, and whether the other way round.
 * @type {Map<string, [number, boolean]>}
 */
const sortings = new Map();

/**
 * @template Row
 * @param {string} name
 * @param {Row[]} rows
 * @param {{title: string, value: (row: Row) => number | string, show: (row: Row) => Node | string}[]} columns
 * @param {(row: Row) => string} classOf
 * @returns {HTMLElement}
 */
export function sortableTable(name, rows, columns, classOf) {
    const [sorted, reversed] = sortings.get(name) ?? [0, false];
    const ordered = [...rows].sort((a, b) => {
        const [x, y] = [columns[sorted].value(a), columns[sorted].value(b)];
        return (typeof x === "string" ? x.localeCompare(String(y)) : Number(y) - x) * (reversed ? -1 : 1);
    });
    const heads = columns.map(({ title }, index) => {
        const sort = () => {
            sortings.set(name, [index, index === sorted && !reversed]);
            const fresh = sortableTable(name, rows, columns, classOf);
            box.replaceWith(fresh);
            fresh.querySelectorAll("th button").forEach((button, at) => {
                if (at === index) /** @type {HTMLElement} */ (button).focus();
            });
        };
        return element(
            "th",
            { "aria-sort": index !== sorted ? "none" : reversed ? "ascending" : "descending" },
            link(title, sort),
        );
    });
    const body = ordered
        .slice(0, MOST_ROWS)
        .map((row) =>
            element(
                "tr",
                { class: classOf(row) },
                ...columns.map(({ value, show }) => element("td", { "data-value": value(row) }, show(row))),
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
    if (rows.length > MOST_ROWS) box.append(note(`The first ${MOST_ROWS} of ${rows.length}.`));
    return box;
}
