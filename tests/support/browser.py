"""Real Chromium for tests of pages and of playback. Mark such tests `servers`."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.support.programs import require_program

# Left alone, Chromium calls its makers' hosts at every start.
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def chromium():
    """Yield a Playwright browser. Its sync API runs an event loop, so hold it for a module at most."""
    executable = require_program("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=OFFLINE)
        try:
            yield browser
        finally:
            browser.close()
