"""Debian's Chromium, or whichever is on PATH, and pages that fail a test when they misbehave."""

import contextlib
import os
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from tests.daemon.journalling import PATIENCE_S
from tests.programs import require_program

SCREENSHOTS_VARIABLE = "CCDD_SCREENSHOTS"
QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
QUIET += ["--disable-background-networking", "--disable-component-update"]
# Whatever else it would look up, it finds nothing.
QUIET += ["--host-resolver-rules=MAP rebound.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


@contextlib.contextmanager
def chromium():
    program = require_program("chromium")
    expect.set_options(timeout=1000 * PATIENCE_S)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program, args=QUIET) as browser,
    ):
        yield browser


@contextlib.contextmanager
def watched_page(browser, own_address, **options):
    """No script may fail, break the content policy, open an alert, or load from another address."""
    faults = []

    def answer(dialog):
        if dialog.type != "confirm":
            faults.append(dialog.message)
        dialog.accept()

    def note_console(message):
        # The browser also logs each answer of 400 or more, which some tests bring about.
        if message.type == "error" and "Failed to load resource" not in message.text:
            faults.append(message.text)

    with browser.new_context(viewport={"width": 1360, "height": 850}, **options) as context:
        context.set_default_timeout(1000 * PATIENCE_S)
        page = context.new_page()
        page.on("dialog", answer)
        page.on("console", note_console)
        page.on("pageerror", faults.append)
        page.on(
            "request", lambda sent: sent.url.startswith((own_address, "blob:")) or faults.append(sent.url)
        )
        yield page
        assert page.locator("main b, main script, img[src=x]").count() == 0
    assert faults == []


def photograph(page, name):
    """In light and dark, if a folder is named for that."""
    if folder := os.environ.get(SCREENSHOTS_VARIABLE):
        for scheme in ("dark", "light"):
            page.emulate_media(color_scheme=scheme)
            page.screenshot(path=Path(folder, f"{name}-{scheme}.png"), full_page=True)


def tab_to(page, target):
    """By the Tab key alone."""
    expect(target).to_be_attached()
    for _ in range(100):
        if target.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"Tab never reaches {target}")


def shares_along(bar):
    """Where a bar starts and ends, as shares of its lane."""
    own, lane = bar.bounding_box(), bar.locator("..").bounding_box()
    return [(own["x"] + part * own["width"] - lane["x"]) / lane["width"] for part in (0, 1)]
