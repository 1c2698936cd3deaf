// Drawing on a canvas in CSS pixels, in the theme's colours; and the tooltip.
import { byId, element } from "./dom.js";
import { clamp } from "./numbers.js";

/** The room left of the timeline, for labels. */
export const GUTTER = 104;
export const RIGHT_MARGIN = 12;
/** The opacity of what a search does not match. */
export const DIMMED = 0.16;

export class Surface {
    /**
     * Sizes the canvas to its box, and clears it.
     * @param {HTMLElement} box
     * @param {number} [height]
     */
    constructor(box, height) {
        const canvas = /** @type {HTMLCanvasElement} */ (box);
        if (height !== undefined) canvas.style.height = `${height}px`;
        this.width = canvas.clientWidth;
        this.height = canvas.clientHeight;
        canvas.width = Math.round(this.width * devicePixelRatio);
        canvas.height = Math.round(this.height * devicePixelRatio);
        this.pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
        this.pen.scale(devicePixelRatio, devicePixelRatio);
        this.pen.font = "11px system-ui, sans-serif";
        this.style = getComputedStyle(document.body);
    }

    /** @param {string} name of one of the theme's colours, or a colour itself */
    color(name) {
        return name.startsWith("#") ? name : this.style.getPropertyValue(`--${name}`).trim();
    }

    /** @param {string} color @param {number} x @param {number} y @param {number} width @param {number} height */
    box(color, x, y, width, height, opacity = 1) {
        this.pen.globalAlpha = opacity;
        this.pen.fillStyle = this.color(color);
        this.pen.fillRect(x, y, width, height);
        this.pen.globalAlpha = 1;
    }

    /**
     * Draws the pen's path.
     * @param {string} color
     * @param {number} width
     * @param {number[]} dashes
     */
    stroke(color, width, dashes = []) {
        this.pen.save();
        this.pen.strokeStyle = this.color(color);
        this.pen.lineWidth = width;
        this.pen.setLineDash(dashes);
        this.pen.stroke();
        this.pen.restore();
    }

    /**
     * Text that is longer than `room` is cut.
     * @param {string} color
     * @param {string} text
     * @param {number} x
     * @param {number} y
     * @param {CanvasTextAlign} align
     */
    text(color, text, x, y, align = "left", room = 400) {
        this.pen.fillStyle = this.color(color);
        this.pen.textAlign = align;
        this.pen.fillText(this.shorten(text, room), x, y);
    }

    /** @param {string} text @param {number} room */
    shorten(text, room) {
        // Few letters are under 4 pixels wide, and measuring a long kernel name whole is slow.
        let shown = text.slice(0, Math.floor(room / 4));
        let width = this.pen.measureText(shown).width;
        while (width > room && shown.length > 1) {
            const fitting = Math.floor((shown.length * room) / width);
            shown = `${shown.slice(0, clamp(fitting - 1, 0, shown.length - 2))}…`;
            width = this.pen.measureText(shown).width;
        }
        return shown;
    }
}

/**
 * With no lines, hides it.
 * @param {MouseEvent} event
 * @param {string[]} lines
 */
export function showTooltip(event, lines) {
    const tip = byId("tooltip");
    tip.hidden = !lines.length;
    tip.replaceChildren(...lines.map((line) => element("div", {}, line.slice(0, 300))));
    const below = event.clientY + 18;
    const above = event.clientY - 8 - tip.offsetHeight;
    tip.style.left = `${clamp(event.clientX + 14, 0, innerWidth - tip.offsetWidth - 20)}px`;
    tip.style.top = `${below + tip.offsetHeight > innerHeight ? above : below}px`;
}
