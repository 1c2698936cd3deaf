// What is known of each block as a tensor. What is not known is an empty text.

export class Facts {
    /** @param {Process} process @param {Device} device */
    constructor(process, device) {
        this.process = process;
        this.device = device;
        this.texts = process.factTexts;
        this.hasShapes = device.forms.shape.some((shape) => shape > 0);
        /**
         * For each block that a walk found, its rows in the table of holders.
         * @type {Map<number, number[]>}
         */
        this.walksOf = new Map();
        device.holders.row.forEach((block, row) => {
            this.walksOf.set(block, [...(this.walksOf.get(block) ?? []), row]);
        });
    }

    /** @param {number} block @param {"shape" | "type"} fact */
    form(block, fact) {
        return this.texts[this.device.forms[fact][this.device.tensors.form[block]]];
    }

    /**
     * `folded` is its name or else its module, with like layers written as one.
     * @param {number} block
     * @param {"name" | "module" | "moduleClass" | "model" | "folded"} fact
     */
    owner(block, fact) {
        return this.texts[this.device.owners[fact][this.device.tensors.owner[block]]];
    }

    /**
     * The path of its module, or the name of its model if that is the module.
     * @param {number} block
     */
    module(block) {
        return this.owner(block, "module") || this.owner(block, "model");
    }

    /**
     * Its place in the tree of modules.
     * @param {number} block
     */
    node(block) {
        return this.device.owners.node[this.device.tensors.owner[block]];
    }

    /** @param {number} block */
    role(block) {
        return this.device.hasRoles ? this.process.roles[this.device.tensors.role[block]].label : "";
    }

    /** @param {number} block */
    operator(block) {
        return this.texts[this.device.operatorOfStack[this.device.blocks.stack[block]]];
    }

    /**
     * What held it at the nearest of the walks that found it.
     * @param {number} block
     * @param {number} timeNs
     */
    holder(block, timeNs) {
        const rows = this.walksOf.get(block);
        if (!rows) return null;
        const { holders } = this.device;
        const distance = (/** @type {number} */ row) => Math.abs(holders.timeNs[row] - timeNs);
        const row = rows.reduce((nearest, each) => (distance(each) < distance(nearest) ? each : nearest));
        const name = this.texts[holders.holder[row]];
        return { name, path: this.texts[holders.path[row]] || name, timeNs: holders.timeNs[row] };
    }
}
