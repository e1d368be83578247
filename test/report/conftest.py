"""Chromium, as a desktop and as a phone of 390 px."""

import shutil

import pytest

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]
DEVICES = {
    "desktop": {"viewport": {"width": 1280, "height": 720}, "has_touch": True},
    "phone": {"viewport": {"width": 390, "height": 664}, "is_mobile": True, "has_touch": True},
}
# Keeps in `canvas.texts` and `canvas.discs` what was drawn since the canvas was last cleared.
CANVAS_SPY = """
const prototype = CanvasRenderingContext2D.prototype, { scale, fillText, arc } = prototype;
prototype.scale = function (...values) {
  if (this.getTransform().isIdentity) Object.assign(this.canvas, { texts: [], discs: [] });
  scale.apply(this, values);
};
prototype.fillText = function (text, x, y) {
  const m = this.measureText(text), transform = this.getTransform();
  const low = transform.transformPoint(
    { x: x - m.actualBoundingBoxLeft, y: y - m.actualBoundingBoxAscent });
  const high = transform.transformPoint(
    { x: x + m.actualBoundingBoxRight, y: y + m.actualBoundingBoxDescent });
  this.canvas.texts.push([text, low.x, low.y, high.x, high.y]);
  fillText.call(this, text, x, y);
};
prototype.arc = function (x, y, radius, start, end, ...rest) {
  const transform = this.getTransform(), centre = transform.transformPoint({ x, y });
  if (end - start === 2 * Math.PI && radius >= 10 && radius <= 20) {
    this.canvas.discs.push([centre.x, centre.y, radius * transform.a]);
  }
  arc.call(this, x, y, radius, start, end, ...rest);
};
"""


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not CHROMIUM:
        pytest.skip("needs chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=FLAGS)


@pytest.fixture(params=DEVICES)
def device(request):
    return DEVICES[request.param]


@pytest.fixture
def open_page(browser):
    """Opens a page, and fails the test if it raises, logs an error or requests another file."""
    errors, pages = [], []

    def load_page(path, **device):
        page = browser.new_page(**device)
        pages.append(page)
        page.add_init_script(CANVAS_SPY)
        page.on("pageerror", errors.append)
        page.on("console", lambda entry: entry.type == "error" and errors.append(entry.text))
        page.goto(path.as_uri())
        page.on("request", lambda r: r.url.startswith("blob:") or errors.append(r.url))
        page.wait_for_selector("#timeline[data-view], #verdict")
        return page

    yield load_page
    for page in pages:
        page.close()
    assert not errors
