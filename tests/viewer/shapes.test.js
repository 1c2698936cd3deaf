// Shapes as they are typed into the search.
import assert from "node:assert/strict";
import { test } from "node:test";
import { shapeTest } from "../../render/viewer/shapes.js";

test("a shape is found however it is typed", () => {
    for (const query of ["[8, 512, 768]", "(8,512,768)", "8x512x768", "8 × 512", "512 768", "512", "[8, *", "*, 768]"])
        assert.equal(shapeTest(query)("[8, 512, 768]"), true, query);
});

test("brackets hold it to the ends, and a size must match whole", () => {
    for (const query of ["[512", "512]", "[8, 512]", "51", "8x768", "8x512x768x2"])
        assert.equal(shapeTest(query)("[8, 512, 768]"), false, query);
});

test("other text is no shape", () => {
    for (const query of ["layers.8", "0x7000", ">512", "8gib", "[]", `${"1".repeat(5000)}!`])
        assert.equal(shapeTest(query), null, query);
});
