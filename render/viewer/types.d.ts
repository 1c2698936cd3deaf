// A process's data. render/page/history.c and facts.c each write a part, and payload.js joins the two.

type Column = Float64Array | Uint32Array;

interface Band {
    color: string;
    label: string;
}

interface Coloring {
    /** Why the device cannot be coloured this way, or empty. */
    obstacle: string;
    bands: (Band & { shortLabel: string })[];
    order: number[];
    /** The colouring by site has only the second of these, and the others only the first. */
    bandOfRow: Column;
    bandOfSite: Column;
}

type TimeFolds = Record<"fromNs" | "toNs" | "drawnNs" | "isIdle", ArrayLike<number>>;

interface Stretches {
    title: string;
    fromNs: Column;
    toNs: Column;
}

interface Prediction {
    /** A bit for each remedy that is ticked. */
    set: number;
    peakBytes: number;
    label: string;
    sentence: string;
    verdict: string;
    firstEvent: number;
    endEvent: number;
    eventsPerPoint: number;
    unitBytes: number;
    units: Column;
}

/** What history.c writes of a device. payload.js adds `subject`, `born` and `died`. */
interface DeviceHistory {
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
    lanes: number[];
    outline: Column;
    failures: { timeNs: Column };
    atPeak: Record<"stack" | "bytes" | "blocks", Column>;
    events: Record<"timeNs" | "kind" | "blockDistance" | "subject" | "stack" | "reservedBytes", Column>;
    /** `bytes` and `stack` go on past the history's blocks, with those of a peak that it lacks. */
    blocks: Record<
        "bytes" | "padding" | "high" | "low" | "stack" | "born" | "died" | "stream" | "pool" | "plain",
        Column
    >;
    segments: Record<"bytes" | "high" | "low" | "born" | "died" | "stream" | "pool" | "flags" | "isPrivate", Column>;
}

/** What facts.c writes of a device. Its texts are the process's `factTexts`. payload.js adds `form`. */
interface DeviceFacts {
    hasModules: boolean;
    hasRoles: boolean;
    rolesAreInferred: boolean;
    capacityBytes: number;
    capacityLabel: string;
    colorings: Record<string, Coloring>;
    firstColoring: string;
    timeFolds: TimeFolds;
    kneeBytes: number;
    steps: Stretches & { first: number };
    phases: Stretches & { phase: Column };
    tensors: Record<"role" | "formDistance" | "form" | "owner", Column>;
    forms: Record<"shape" | "type", Column>;
    owners: Record<"name" | "module" | "moduleClass" | "model" | "folded" | "node", Column>;
    modules: Record<"name" | "ownName" | "moduleClass" | "parent", Column>;
    operatorOfStack: Column;
    holders: Record<"row" | "timeNs" | "holder" | "path", Column>;
    peakBlocks: Record<"bytes" | "stack", Column>;
    predictions: Prediction[];
    sketch?: Record<"timeNs" | "reservedBytes" | "bytes", Column>;
}

type Device = DeviceHistory & DeviceFacts;

interface Process {
    endNs: number;
    historyStartNs: number;
    isWrapped: boolean;
    texts: string[];
    factTexts: string[];
    sites: string[];
    roles: Band[];
    phases: Band[];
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

/** What the URL's fragment holds. A negative number means none, and an empty text the usual choice. */
interface State {
    view: number;
    axis: string;
    fold: number;
    by: string;
    band: number;
    remedies: number;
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
    /** Negative if its blocks are of several. */
    band: number;
}

declare class DecompressionStream extends TransformStream<Uint8Array, Uint8Array> {
    constructor(format: string);
}
