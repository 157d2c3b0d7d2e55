"""Real Chromium, without a screen, and with no way to any other machine."""

from contextlib import contextmanager

from tests.conftest import need_module, need_program


@contextmanager
def chromium(width=1280, height=900):
    webdriver = need_module("selenium.webdriver")
    options = webdriver.ChromeOptions()
    options.binary_location = need_program("chromium")
    options.page_load_strategy = "eager"  # a live picture never finishes loading
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    for flag in ("headless", "no-sandbox", "disable-gpu", "disable-dev-shm-usage", f"window-size={width},{height}"):
        options.add_argument(f"--{flag}")
    options.add_argument("--no-proxy-server")
    options.add_argument("--allow-file-access-from-files")  # so that a test can read the pixels of a video
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    with webdriver.Chrome(options, webdriver.ChromeService(need_program("chromedriver"))) as browser:
        yield browser


def wait_for(browser, expression):
    """The value of a JavaScript expression, once it is true."""
    waiting = need_module("selenium.webdriver.support.wait").WebDriverWait(browser, 30, 0.05)
    return waiting.until(lambda _: browser.execute_script(f"return {expression}"), expression)


SHOWN_NUMBER = """((picture) => {
    const pen = new OffscreenCanvas(12, 4).getContext("2d");
    pen.drawImage(picture, 0, 0, 12, 4);
    const row = pen.getImageData(0, 0, 12, 1).data;
    return [...Array(12).keys()].reduce((sum, bit) => sum + ((row[4 * bit] > 128) << bit), 0);
})(document.querySelector("video, img"))"""
"""JavaScript for the number that a `numbered` picture shows in the page."""
