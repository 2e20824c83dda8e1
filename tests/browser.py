"""A real Chromium, driven through Selenium."""

import json
import os
import shutil
from contextlib import contextmanager

import pytest

_QUIET = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update", "--no-proxy-server"),
    "--disable-dev-shm-usage",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)


@contextmanager
def chromium(*, javascript=True):
    from selenium import webdriver

    binary = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if not binary or not (driver := shutil.which("chromedriver")):
        pytest.skip("needs chromium and chromedriver on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = binary
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for argument in (*_QUIET, *["--no-sandbox"] * is_root):
        options.add_argument(argument)
    if not javascript:
        options.add_argument("--blink-settings=scriptEnabled=false")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


def wait_until(browser, condition):
    """While one page replaces another, the driver may answer any question with an error."""
    from selenium.common.exceptions import WebDriverException
    from selenium.webdriver.support.wait import WebDriverWait

    return WebDriverWait(browser, 30, 0.03, [WebDriverException]).until(lambda _: condition())


@contextmanager
def next_page(browser):
    """Around a click or a key that loads a page. It ends when that page is whole."""
    script = "return document.readyState == 'complete' && performance.timeOrigin"
    old = wait_until(browser, lambda: browser.execute_script(script))
    yield
    wait_until(browser, lambda: browser.execute_script(script) not in (False, old))


def resize(browser, width):
    metrics = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)


def requested(browser):
    """Every address that pages have asked for since the last call."""
    events = (json.loads(entry["message"])["message"] for entry in browser.get_log("performance"))
    addresses = [
        event["params"]["request"]["url"]
        for event in events
        if event["method"] == "Network.requestWillBeSent"
    ]
    return [each for each in addresses if not each.startswith(("data:", "chrome"))]


def cut_off(browser):
    """With every fold open, the labels outside their figure and the tables that scroll."""
    return browser.execute_script("""
        document.querySelectorAll('details').forEach(each => each.open = true);
        const beyond = (inner, outer) => inner.left < outer.left - 1
            || inner.right > outer.right + 1;
        const box = element => element.getBoundingClientRect();
        return [
            ...[...document.querySelectorAll('svg text')]
                .filter(text => beyond(box(text), box(text.closest('svg')))),
            ...[...document.querySelectorAll('html, .table')]
                .filter(each => each.scrollWidth > each.clientWidth + 1),
        ].map(each => each.textContent.slice(0, 60));
    """)
