"""Opens the built book from file:// and checks that it loads and moves: `python -m book.check`."""

import sys
from pathlib import Path

import tyro
from playwright.sync_api import Browser, Page, TimeoutError

from book.browser import chromium, open_page, wait_until_moving
from book.build import ROOT


def check(
    out: Path = ROOT / "_build", screenshots: bool = False, width: int = 1280, dark: bool = False
) -> None:
    """Fail on a network request, a page error, a missing figure or a first figure that stands still.

    Args:
        out: The folder that the book was built into.
        screenshots: Also save each page, from top to bottom, in OUT/screenshots.
        width: Of the window, in pixels.
        dark: Use the dark theme.
    """
    pages = [*sorted(out.glob("html/book/*.html")), *sorted(out.glob("html/notebooks/*.html"))]
    if not pages:
        sys.exit(f"There is no book in {out}; run `make book` first.")
    failed = False
    with chromium() as browser:
        for path in pages:
            faults = _faults(browser, path, out / "screenshots" if screenshots else None, width, dark)
            print(
                f"{path.stem:32}{path.stat().st_size / 1e6:5.1f} MB  {'; '.join(faults) or 'ok'}", flush=True
            )
            failed |= bool(faults)
    sys.exit(failed)


def _faults(browser: Browser, path: Path, screenshots: Path | None, width: int, dark: bool) -> list[str]:
    window = {"width": width, "height": 900}
    page, faults = open_page(browser, path, viewport=window, color_scheme="dark" if dark else "light")
    if path.parent.name == "notebooks" or path.stem == "intro":
        try:
            wait_until_moving(page.locator(".locolib-player").first)
            page.wait_for_function(
                "[...document.querySelectorAll('script[type$=\"widget-view+json\"]')].every(view => "
                "view.previousElementSibling?.querySelector('.jupyter-widgets, .locolib-player'))"
            )
        except TimeoutError:
            faults.append("a figure is missing, or the first one does not move")
    # A page has no kernel, so only the controls that `pick` ties to a player can do anything.
    controls = ":is(.widget-slider, .widget-dropdown, .widget-checkbox, .jupyter-button)"
    if page.locator(f"{controls}:not(.locolib-controls *)").count():
        faults.append("a control needs a kernel")
    if screenshots:
        _photograph(page, screenshots / path.stem)
    page.close()
    return faults


def _photograph(page: Page, stem: Path) -> None:
    # Paused figures cost nothing, and each still draws itself when it comes into view.
    page.evaluate(
        "document.querySelectorAll('.locolib-bar [aria-label=Pause]').forEach(pause => pause.click())"
    )
    page.set_viewport_size({"width": page.evaluate("innerWidth"), "height": 2000})
    for number, top in enumerate(range(0, page.evaluate("document.documentElement.scrollHeight"), 1900)):
        page.evaluate("top => scrollTo({top, behavior: 'instant'})", top)
        page.wait_for_timeout(1200)
        page.screenshot(path=f"{stem}-{number}.png")


if __name__ == "__main__":
    tyro.cli(check)
