"""Take the README's screenshot of the report: python docs/make_picture.py demo/report.html"""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

with sync_playwright() as driver:
    flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
    browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
    page = browser.new_page(viewport={"width": 1200, "height": 800}, device_scale_factor=1.5)
    page.goto(Path(sys.argv[1]).resolve().as_uri())
    page.wait_for_selector("#timeline[data-view]")
    page.click("#timeline", position={"x": 368, "y": 150})
    page.wait_for_timeout(500)
    path = Path(__file__).parent / "images" / "report.png"
    page.get_by_label("Map and timeline").screenshot(path=path)
