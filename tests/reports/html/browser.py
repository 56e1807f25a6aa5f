"""Opening an HTML page in a headless browser, to test it or to take its picture."""

import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlencode

import requests

QUIET_CHROMIUM = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-first-run",
]
QUIET_FIREFOX = {
    "app.normandy.enabled": False,
    "browser.region.network.url": "",
    "browser.region.update.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
}

# Every text that reaches past the window, its card or its plot, or that overlaps another tick.
CUT_OFF = """() => {
    const cut = [];
    const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    const range = document.createRange();
    while (walker.nextNode()) {
        const holder = walker.currentNode.parentElement;
        range.selectNodeContents(walker.currentNode);
        const box = range.getBoundingClientRect();
        if (!box.width || !holder.checkVisibility()) continue;
        if (holder.closest("#js-plotly-tester, .scroll, .textpoint")) continue;
        const frame = holder.closest(".js-plotly-plot, .card, body").getBoundingClientRect();
        if (box.left < frame.left - 1 || box.right > frame.right + 1) cut.push(holder.textContent);
    }
    const ticks = [...document.querySelectorAll("#plot .xtick text")]
        .map((tick) => tick.getBoundingClientRect());
    if (ticks.some((box, at) => at && box.left < ticks[at - 1].right)) cut.push("ticks overlap");
    if (document.documentElement.scrollWidth > innerWidth) cut.push("the page scrolls sideways");
    return cut;
}"""


def missing():
    """Why Chromium cannot be started, or "" if it can."""
    if not find_spec("playwright"):
        return "needs playwright"
    return "" if shutil.which("chromium") else "needs chromium on PATH"


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        path = shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=path, args=QUIET_CHROMIUM)
        try:
            yield browser
        finally:
            browser.close()


@dataclass
class Tab:
    """An open page, with all that it has complained of and all that it has asked for."""

    page: object
    problems: list = field(default_factory=list)
    requests: list = field(default_factory=list)
    address: str = ""

    def open(self, path):
        self.address = Path(path).resolve().as_uri()
        self.page.goto(self.address)

    def settle(self):
        """Wait until the open check is drawn."""
        self.page.wait_for_selector("body:not(:has([aria-busy=true]))")
        self.page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")

    def visit(self, **state):
        """Enter an address in the address bar."""
        enter = """hash => new Promise((done) => {
            if (location.hash.slice(1) === hash) done();
            addEventListener("hashchange", () => done(), { once: true });
            location.hash = hash;
        })"""
        self.page.evaluate(enter, urlencode(state))
        self.settle()

    def click(self, selector):
        self.page.click(selector)
        self.settle()

    def type(self, words):
        self.page.fill("#filter", words)
        self.settle()

    def resize(self, width, height=900):
        self.page.set_viewport_size({"width": width, "height": height})
        fitted = """() => [...document.querySelectorAll(".js-plotly-plot")].every((plot) =>
            !plot.clientWidth ||
            Math.abs(plot.querySelector("svg").clientWidth - plot.clientWidth) < 2)"""
        self.page.wait_for_function(fitted)
        self.settle()

    def texts(self, selector):
        """The text of each match that a reader can see."""
        found = self.page.locator(selector).filter(visible=True).all_text_contents()
        return [text.strip() for text in found]

    def text(self, selector):
        [only] = self.texts(selector)
        return only

    def plot(self, expression, name="#plot"):
        """An expression of the plot's `data` and `layout`."""
        return self.page.eval_on_selector(name, f"({{ data, layout }}) => {expression}")


@contextmanager
def blank(browser, *, scheme="light", width=1200, height=900, **options):
    size = {"width": width, "height": height}
    page = browser.new_page(viewport=size, color_scheme=scheme, offline=True, **options)
    tab = Tab(page)
    page.on("pageerror", lambda error: tab.problems.append(str(error)))
    page.on("console", lambda message: tab.problems.append(message.text))
    page.on("request", lambda sent: sent.url == tab.address or tab.requests.append(sent.url))
    try:
        yield tab
    finally:
        page.close()


@contextmanager
def opened(browser, path, **options):
    with blank(browser, **options) as tab:
        tab.open(path)
        tab.settle()
        yield tab


def screenshot(path, picture):
    """Save a PNG of the report down to the end of its worst check, with its worst event chosen."""
    with chromium() as browser, opened(browser, path) as tab:
        if tab.texts("#own .causes a"):
            tab.click("#own .causes a >> nth=0")
        if tab.problems:
            raise RuntimeError(f"The report has errors: {tab.problems}")
        tab.page.mouse.move(0, 0)
        tab.page.evaluate("scrollTo(0, 0)")
        box = tab.page.locator("#detail").bounding_box()
        size = {"width": tab.page.viewport_size["width"], "height": box["y"] + box["height"] + 11}
        tab.page.screenshot(path=picture, full_page=True, clip={"x": 0, "y": 0, **size})


def firefox_missing():
    """Why Firefox cannot be driven, or "" if it can."""
    absent = [name for name in ("firefox", "geckodriver") if not shutil.which(name)]
    return f"needs {' and '.join(absent)} on PATH" if absent else ""


@contextmanager
def firefox():
    """A function that sends a WebDriver command. Playwright drives only its own Firefox builds."""
    command = ["geckodriver", "--host", "127.0.0.1", "--port", "0", "--websocket-port", "0"]
    options = {"args": ["-headless"], "prefs": QUIET_FIREFOX}
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as driver,
        requests.Session() as http,
        ExitStack() as ending,
    ):
        ending.callback(driver.communicate)
        ending.callback(driver.terminate)
        http.trust_env = False

        def post(address, **body):
            reply = http.post(address, json=body, timeout=120)
            assert reply.ok, reply.text
            return reply.json()["value"]

        # Its first line ends in the address that it listens on.
        root = f"http://{driver.stdout.readline().split()[-1]}/session"
        wanted = {"alwaysMatch": {"moz:firefoxOptions": options}}
        session = f"{root}/{post(root, capabilities=wanted)['sessionId']}"
        ending.callback(http.delete, session, timeout=120)
        yield lambda name, **body: post(f"{session}/{name}", **body)
