// Shapes as people type them: [8, 512, 768], (8, 512), 8x512 or 512. A * stands for any size.

/** @param {string} text */
function sizesIn(text) {
    return text.match(/\d+|\*/g) ?? [];
}

/**
 * Gives a test of a shape's text, or null if the query is no shape. A query that opens with a bracket must match from
 * the shape's start, and one that closes with a bracket up to its end.
 * @param {string} query
 */
export function shapeTest(query) {
    const isShape = /^[[(]? *(\d+|\*)((?: *[,x×] *| +)(\d+|\*))* *,? *[\])]?$/.test(query) && !/^0x/.test(query);
    if (!isShape) return null;
    const wanted = sizesIn(query);
    const [isFromStart, isToEnd] = [/^[[(]/.test(query), /[\])]$/.test(query)];
    return (/** @type {string} */ shape) => {
        const sizes = sizesIn(shape);
        return sizes.some((_, start) => {
            const end = start + wanted.length;
            if (end > sizes.length || (isFromStart && start > 0) || (isToEnd && end < sizes.length)) return false;
            return wanted.every((size, index) => size === "*" || size === sizes[start + index]);
        });
    };
}
