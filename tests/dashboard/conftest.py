"""One Chromium for all tests of the page. SCREENSHOTS=folder keeps pictures of it."""

import os
import shutil
import threading
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from werkzeug.serving import make_server

from sentuit.dashboard.server import create_app
from sentuit.settings import DashboardSettings
from tests.support.counting import Counting
from tests.support.servers import PATIENCE

expect.set_options(timeout=PATIENCE * 500)


@pytest.fixture
def counting(single_redis):
    return Counting(single_redis)


@pytest.fixture
def app(counting):
    return create_app(DashboardSettings(**dict(counting.settings)))


@pytest.fixture
def port(app):
    server = make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=server.serve_forever, args=[0.05]).start()
    yield server.port
    server.shutdown()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser, port, request):
    """A reader in Lima. Any script error, alert or request to another site fails the test."""
    origin, faults = f"http://127.0.0.1:{port}", []
    page = browser.new_page(
        base_url=origin,
        viewport={"width": 1280, "height": 900},
        timezone_id="America/Lima",
        has_touch=True,
    )
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog))
    page.on("request", lambda sent: sent.url.startswith(origin) or faults.append(sent.url))
    yield page
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{request.node.name}.png"), full_page=True)
    page.close()
    assert faults == []
