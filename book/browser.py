"""Headless Chromium with no network, for checking the book and testing the player."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ipywidgets import Widget
from ipywidgets.embed import dependency_state, embed_data, escape_script
from playwright.sync_api import Browser, Locator, Page, Route, sync_playwright

from book.vendor import VENDOR

_FLAGS = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--disable-background-networking"]

# Loading alone can show a blank picture and a resized one, so motion takes more than that.
_MOVES = """player => {
  const canvas = player.querySelector("canvas");
  return canvas && (player.pictures ??= new Set()).add(canvas.toDataURL()).size > 3;
}"""


def find_chromium() -> str | None:
    """The browser that $CHROMIUM names, or the first on the path."""
    names = [os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_chromium(), args=_FLAGS)


def open_page(browser: Browser, path: Path, **options: Any) -> tuple[Page, list[str]]:
    """Open a file. The list gathers its errors and network requests for as long as it stays open."""
    page, faults = browser.new_page(**options), []

    def refuse(route: Route) -> None:
        faults.append(f"network request: {route.request.url}")
        route.abort()

    page.set_default_timeout(60_000)
    page.route(lambda url: url.startswith(("http:", "https:")), refuse)
    page.on("pageerror", lambda error: faults.append(f"page error: {error.message}"))
    page.on("console", lambda line: faults.append(f"console: {line.text}") if line.type == "error" else None)
    page.goto(path.resolve().as_uri())
    return page, faults


def widget_page(widget: Widget) -> bytes:
    """A page with one widget and no kernel, loaded as the book loads it."""
    data = embed_data(widget, state=dependency_state(widget, drop_defaults=False))
    state, view = (escape_script(json.dumps(part)) for part in (data["manager_state"], data["view_specs"][0]))
    scripts = [VENDOR / "require.js", VENDOR.parent / "widgets-paths.js", VENDOR / "embed-amd.js"]
    return f"""<!doctype html><meta charset="utf-8">
        {"".join(f'<script src="{script.as_uri()}"></script>' for script in scripts)}
        <script type="application/vnd.jupyter.widget-state+json">{state}</script>
        <body><script type="application/vnd.jupyter.widget-view+json">{view}</script>""".encode()


def wait_until_moving(player: Locator) -> None:
    """Scroll to a player and wait, with no click, for its picture to change. Raises if it stays still."""
    player.evaluate(
        "player => { player.scrollIntoView({block: 'center', behavior: 'instant'}); delete player.pictures }"
    )
    player.page.wait_for_function(_MOVES, arg=player.element_handle(), polling=150)
