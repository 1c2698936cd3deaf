// The viewer's side of the cases that tests/unit/test_units.c also runs.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { isPinned } from "../../render/viewer/segments.js";
import { bytesLabel, ticksOfBytes, ticksOfTime, timeLabel } from "../../render/viewer/ticks.js";
import {
    counted,
    formatBytes,
    formatCount,
    formatDuration,
    formatPercent,
    parseBytes,
} from "../../render/viewer/units.js";

const cases = JSON.parse(readFileSync(new URL("../fixtures/units.json", import.meta.url), "utf8"));

function testEach(name, check) {
    test(name, () => {
        assert.ok(cases[name].length);
        for (const row of cases[name]) check(...row);
    });
}

function checkTicks(ticksOf, labelOf) {
    return (least, top, spacing, tick, label) => {
        const ticks = ticksOf(least, top);
        assert.deepEqual([Math.round(ticks.spacing), labelOf(ticks, tick)], [spacing, label]);
    };
}

testEach("bytes", (bytes, text) => assert.equal(formatBytes(bytes), text));
testEach("durations", (ns, text) => assert.equal(formatDuration(ns), text));
testEach("counts", (count, ...texts) => assert.deepEqual([formatCount(count), counted(count, "block")], texts));
testEach("percents", (part, whole, text) => assert.equal(formatPercent(part, whole), text));
testEach("typed_sizes", (text, bytes) => assert.equal(parseBytes(text), bytes, text));
testEach("byte_ticks", checkTicks(ticksOfBytes, bytesLabel));
testEach("time_ticks", checkTicks(ticksOfTime, timeLabel));
testEach("pinned_segments", (bytes, used, count, flags, answer, why) =>
    assert.equal(isPinned({ bytes, used, flags, blocks: Array(count) }), answer, why),
);
