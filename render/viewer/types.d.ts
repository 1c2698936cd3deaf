// The payload that render/page/payload.c writes; docs/viewer.md describes it.

type Column = Float64Array | Uint32Array;

interface Band {
    color: string;
    label: string;
}

interface Device {
    headline: string;
    peakBytes: number;
    peakNs: number;
    peakEvents: number;
    startBytes: number;
    startReservedBytes: number;
    hasTime: boolean;
    hasHistory: boolean;
    hasAddresses: boolean;
    knowsStreams: boolean;
    fromNs: number;
    toNs: number;
    outlineNs: number;
    bands: Band[];
    order: number[];
    lanes: number[];
    bandOfSite: Column;
    outline: Column;
    failures: { timeNs: Column };
    atPeak: Record<"stack" | "bytes" | "blocks", Column>;
    events: Record<"timeNs" | "kind" | "subject" | "stack" | "reservedBytes", Column>;
    blocks: Record<
        "bytes" | "padding" | "high" | "low" | "stack" | "born" | "died" | "stream" | "pool" | "plain",
        Column
    >;
    segments: Record<"bytes" | "high" | "low" | "born" | "died" | "stream" | "pool" | "flags", Column>;
}

interface Process {
    endNs: number;
    historyStartNs: number;
    isWrapped: boolean;
    texts: string[];
    sites: string[];
    lanes: { label: string; rows: number }[];
    pauses: Record<"startNs" | "endNs", Column>;
    frames: Record<"label" | "name" | "file" | "display", Column>;
    stacks: Record<"first" | "frames" | "site", Column>;
    spans: Record<
        "startNs" | "lengthNs" | "kind" | "name" | "lane" | "row" | "callDistance" | "range" | "operator" | "details",
        Column
    >;
    devices: Device[];
}

interface Payload {
    processes: Process[];
    start: { view: number; fromNs: number; toNs: number; events: number };
}

/** What the URL's fragment holds. A negative number means none. */
interface State {
    view: number;
    axis: string;
    from: number;
    to: number;
    low: number;
    high: number;
    at: number;
    time: number;
    block: number;
    span: number;
    since: number;
    site: number;
    tab: string;
    search: string;
    theme: string;
}

interface Share {
    bytes: number;
    blocks: number;
    stack: number;
}

declare class DecompressionStream extends TransformStream<Uint8Array, Uint8Array> {
    constructor(format: string);
}
