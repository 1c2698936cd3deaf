"""Drives the page in Chromium. conftest.py has the fixture that opens one."""


def settle(page):
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
        settle(page)


def go(page, fragment):
    page.evaluate("(fragment) => { location.hash = fragment; }", fragment)
    settle(page)


def fact(page, name):
    settle(page)
    return int(page.locator(f'dd[data-fact="{name}"]').get_attribute("data-bytes"))


def in_address(page, key):
    if key in ("from", "to", "low", "high"):
        # The page writes these 200 ms after their last change. Its timer fires before this one, however slow it is.
        page.evaluate("new Promise((done) => setTimeout(done, 250))")
    page.wait_for_function("(key) => new URLSearchParams(location.hash.slice(1)).has(key)", arg=key)
    return float(page.evaluate("(key) => new URLSearchParams(location.hash.slice(1)).get(key)", key))


def site_rows(page):
    rows = page.eval_on_selector_all(
        "#sites tbody tr", "(rows) => rows.map((row) => [row.lastChild.textContent, +row.firstChild.dataset.value])"
    )
    return {name: size for name, size in rows if size}


def point(page, across, down, name="#timeline"):
    box = page.locator(name).bounding_box()
    return box["x"] + box["width"] * across, box["y"] + box["height"] * down


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=3)
    page.mouse.up()
    settle(page)


def figures_of(page, selector, key):
    """The bytes of each element, by one of its data attributes."""
    settle(page)
    script = "(all, key) => all.map((each) => [each.dataset[key], +each.dataset.bytes])"
    return dict(page.eval_on_selector_all(selector, script, key))


def legend(page):
    return {label: size for label, size in figures_of(page, "#legend li", "label").items() if size}


def painted(page, color, name="#timeline"):
    """The pixels of a canvas that have this colour: their number, and the box around them as shares of the canvas."""
    settle(page)
    script = """(canvas, color) => {
        const { width, height } = canvas;
        const pixels = new Uint32Array(canvas.getContext("2d").getImageData(0, 0, width, height).data.buffer);
        const [red, green, blue] = [1, 3, 5].map((at) => parseInt(color.slice(at, at + 2), 16));
        const wanted = (0xff000000 | (blue << 16) | (green << 8) | red) >>> 0;
        const found = { count: 0, left: 1, right: 0, top: 1, bottom: 0 };
        pixels.forEach((pixel, at) => {
            if (pixel !== wanted) return;
            const [x, y] = [(at % width) / width, Math.floor(at / width) / height];
            found.count++;
            Object.assign(found, { left: Math.min(found.left, x), right: Math.max(found.right, x) });
            Object.assign(found, { top: Math.min(found.top, y), bottom: Math.max(found.bottom, y) });
        });
        return found;
    }"""
    return page.locator(name).first.evaluate(script, color)
