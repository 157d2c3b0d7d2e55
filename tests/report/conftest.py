import pytest

from tests.browser import chromium


@pytest.fixture(scope="package")
def one_browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def browser(one_browser):
    yield one_browser
    one_browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    one_browser.execute_script("try { localStorage.clear() } catch {}")
    one_browser.get_log("browser")
