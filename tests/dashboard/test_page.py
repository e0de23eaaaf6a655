"""The page in real Chromium, over real Kafka and Redis. SCREENSHOTS=folder keeps pictures of it."""

import json
import os
import random
import shutil
import subprocess
import time
from http.client import HTTPConnection
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.commands import SENTUIT, environment
from tests.support.samples import SPANISH
from tests.support.servers import free_port, listening, until

pytestmark = pytest.mark.xdist_group("browser")
expect.set_options(timeout=60_000)
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def port(pipeline, own_redis):
    pipeline.use(own_redis)
    port = free_port()
    with subprocess.Popen(
        [SENTUIT, "dashboard", "--port", str(port)], env=environment(**pipeline.settings)
    ) as server:
        until(lambda: listening(port))
        yield port
        server.terminate()
    assert server.returncode == 0


@pytest.fixture
def page(port):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(
            base_url=f"http://127.0.0.1:{port}", viewport={"width": 1200, "height": 900}
        )
        surprises = []
        page.on("pageerror", lambda error: surprises.append(error))
        page.on("dialog", lambda dialog: surprises.append(dialog))
        page.on(
            "request", lambda request: f":{port}/" in request.url or surprises.append(request.url)
        )
        yield page
        browser.close()
    assert surprises == []


def keep(page, name):
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"), full_page=True)


def an_hour_with_an_outage():
    chance, now = random.Random(0), time.time()
    complaints = [tweet for tweet in SPANISH if "internet" in tweet["text"]][:4]
    for minute in range(59, 0, -1):
        drawn = chance.choices(SPANISH, k=chance.randint(50, 70))
        drawn += chance.choices(complaints, k=110 if 12 < minute < 24 else 0)
        yield from ({**tweet, "id": None, "created_at": now - 60 * minute} for tweet in drawn)


def test_from_empty_to_live_to_disconnected(pipeline, own_redis, page):
    page.goto("/")
    expect(page.locator("#empty")).to_contain_text("No tweets have been counted yet")
    keep(page, "empty")

    tweets = [*an_hour_with_an_outage(), *SPANISH]
    pipeline.run("feed", "-", stdin="\n".join(map(json.dumps, tweets)))
    pipeline.start(track="internet,metro,concierto,#Estreno", batch_size=1000)
    expect(page.locator("#headline dd").first).to_have_text(f"{len(tweets):,}")
    expect(page.locator("#provenance")).to_contain_text("detected from the text")
    expect(page.locator("#countries")).to_contain_text("Unknown")
    expect(page.locator("#terms tr")).to_have_count(5)
    expect(page.locator("#freshness")).to_contain_text("Counted up to")
    assert page.evaluate("document.getElementById('net').data[1].text") == ["down", "up"]
    keep(page, "dashboard")

    page.select_option("[name=term]", "internet")
    page.select_option("[name=variant]", "MX")
    assert page.url.endswith("?term=internet&variant=MX")
    page.reload()
    matching = sum("internet" in tweet["text"] and tweet.get("variant") == "MX" for tweet in tweets)
    expect(page.locator("#headline dd").first).to_have_text(f"{matching:,}")
    assert all(
        "internet" in text and "Mexico" in text
        for text in page.locator("#examples li").all_inner_texts()
    )

    page.set_viewport_size({"width": 375, "height": 700})
    page.goto("/")
    expect(page.locator("#volume .bars").first).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    keep(page, "phone")

    own_redis.kill()
    expect(page.locator("#problem")).to_contain_text("Disconnected")
    keep(page, "disconnected")
    own_redis.start()
    expect(page.locator("#problem")).to_be_hidden()


def test_tweets_and_terms_stay_text(pipeline, page):
    pipeline.run("feed", "-", stdin=f"me encanta este lugar, es una maravilla {MARKUP}")
    pipeline.drain(track=MARKUP)
    page.goto(f"/?term={MARKUP}")
    for part in ("#examples", "#terms", "[name=term]"):
        expect(page.locator(part)).to_contain_text(MARKUP)
    page.goto(f"/?variant={MARKUP}")
    expect(page.locator("#problem")).to_contain_text("is not a variant")
    assert page.locator("img").count() == 0


def test_it_is_read_only_and_refuses_foreign_hosts(port):
    def status(method, host):
        connection = HTTPConnection("127.0.0.1", port)
        connection.request(method, "/view", headers={"Host": host})
        return connection.getresponse().status

    assert [
        status("GET", host)
        for host in (f"localhost:{port}", "[::1]", "example.org", "127.0.0.1.example.org")
    ] == [200, 200, 400, 400]
    assert status("POST", "localhost") == 405
