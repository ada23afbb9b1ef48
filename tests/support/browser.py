"""Chromium, and a `reviewhub serve` to point it at."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.server import Server, wait_for

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@contextmanager
def chromium_page(**options):
    """Fails on any script error or Content-Security-Policy violation."""
    from playwright.sync_api import expect, sync_playwright

    program = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    if program is None:
        pytest.skip("Chromium is not on PATH")
    expect.set_options(timeout=30_000)
    problems = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=QUIET)
        page = browser.new_context(viewport={"width": 1280, "height": 860}, **options).new_page()
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on(
            "console", lambda m: "Content Security Policy" in m.text and problems.append(m.text)
        )
        yield page
        browser.close()
    assert not problems


def screenshot(page, name):
    """Saved only if REVIEWHUB_SCREENSHOTS names a folder."""
    if folder := os.environ.get("REVIEWHUB_SCREENSHOTS"):
        page.screenshot(path=Path(folder) / f"{name}.png")


def create_account(page, link):
    page.goto(link)
    page.get_by_label("Your name").fill("Owner")
    page.get_by_label("Email").fill("owner@example.com")
    page.get_by_label("Password").fill("correct horse battery")
    press(page, "Create account")


def go_on(control):
    """Clicks, and waits for the next page. A click alone returns while the old one still shows."""
    control.wait_for()
    control.page.wait_for_load_state()
    with control.page.expect_event("load"):
        control.click()


def press(page, name, **match):
    go_on(page.get_by_role("button", name=name, **match).first)


def follow(page, name):
    go_on(page.get_by_role("link", name=name).first)


def download(page, name):
    control = page.get_by_role("link", name=name).or_(page.get_by_role("button", name=name))
    with page.expect_download() as started:
        control.first.click()
    return started.value


def wait_until_set_up(page):
    """On a new scope's page: until a worker has made its store, environment and both agents."""
    page.wait_for_url("**/scopes/scp_*/")
    wait_for(lambda: ">Agent B<" in page.request.get(f"{page.url}agents/").text())


def select_text(page, text):
    """Drags the mouse over the text, as a person does."""
    left, right = page.evaluate(
        """text => {
            const source = document.querySelector("pre.source");
            const node = [...source.childNodes].find(each => each.textContent.includes(text));
            const start = node.textContent.indexOf(text), range = new Range();
            range.setStart(node, start);
            range.setEnd(node, start + text.length);
            const top = each => each.getBoundingClientRect().top;
            source.scrollTop += top(range) - top(source) - 40;
            const boxes = [...range.getClientRects()], first = boxes[0], last = boxes.at(-1);
            const middle = box => box.top + box.height / 2;
            return [[first.left + 1, middle(first)], [last.right - 1, middle(last)]];
        }""",
        text,
    )
    page.mouse.move(*left)
    page.mouse.down()
    page.mouse.move(*right, steps=3)
    page.mouse.up()


@pytest.fixture
def page():
    with chromium_page() as opened:
        yield opened


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path / "server") as running:
        yield running
        assert "Traceback" not in running.log, running.log
