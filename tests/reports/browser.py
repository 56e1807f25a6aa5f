"""Opening an HTML report in headless Chromium, to test it or to take its picture."""

import shutil
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


def missing():
    """Why no browser can be started, or "" if one can."""
    if not find_spec("playwright"):
        return "needs playwright"
    return "" if shutil.which("chromium") else "needs chromium on PATH"


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        try:
            yield browser
        finally:
            browser.close()


@dataclass
class Report:
    """An open report, with all that it has complained of and all that it has asked for."""

    page: object
    problems: list = field(default_factory=list)
    requests: list = field(default_factory=list)

    def settle(self):
        """Wait until the open check is drawn."""
        self.page.locator("#detail:not([aria-busy=true])").wait_for(state="attached")
        self.page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")


@contextmanager
def opened(browser, path, *, scheme="light", width=1200, height=900, scale=1):
    address = Path(path).resolve().as_uri()
    page = browser.new_page(
        viewport={"width": width, "height": height},
        color_scheme=scheme,
        device_scale_factor=scale,
        offline=True,
    )
    report = Report(page)
    page.on("pageerror", lambda error: report.problems.append(str(error)))
    page.on("console", lambda message: report.problems.append(message.text))
    page.on("request", lambda sent: sent.url == address or report.requests.append(sent.url))
    try:
        page.goto(address)
        report.settle()
        yield report
    finally:
        page.close()


def screenshot(path, picture, *, whole=False, **looks):
    """Save a PNG of the report down to the end of its worst check, or of the `whole` page."""
    with chromium() as browser, opened(browser, path, **looks) as report:
        if report.problems:
            raise RuntimeError(f"The report has errors: {report.problems}")
        page, box = report.page, report.page.locator("#detail").bounding_box()
        clip = None
        if box and not whole:
            size = {"width": page.viewport_size["width"], "height": box["y"] + box["height"] + 11}
            clip = {"x": 0, "y": 0, **size}
        page.screenshot(path=picture, full_page=True, clip=clip)
