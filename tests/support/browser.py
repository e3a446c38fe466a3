"""Chromium, for tests of the page that `ql report` writes and `ql review` serves."""

import threading
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from ql_edit.report.selection import Selection
from ql_edit.review.server import ReviewServer
from tests.support.s3 import find_tool

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@contextmanager
def chromium():
    program = find_tool("chromium")
    expect.set_options(timeout=30_000)  # for a busy machine
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@contextmanager
def visiting(browser, address, **options):
    """A page that must raise no error, break no rule of its policy, and ask nobody but its own server for anything."""
    page, faults = browser.new_page(offline=address.startswith("file:"), **options), []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: message.text.startswith("Failed to load") or faults.append(message.text))
    page.on("request", lambda request: request.url.startswith(address) or faults.append(request.url))
    try:
        page.goto(address)
        yield page
    finally:
        page.close()
    assert faults == []


@contextmanager
def serving(store, where=None):
    server = ReviewServer(Selection(store, where))
    thread = threading.Thread(target=server.serve_until_stopped)
    thread.start()
    try:
        yield server.address
    finally:
        server.should_exit = True
        thread.join()
