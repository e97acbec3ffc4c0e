"""How soon the built playground is ready, and how long its step takes: `python -m benchmarks.playground`."""

import os
from pathlib import Path
from statistics import median

import tyro

from book.browser import chromium, open_page
from book.build import ROOT
from locolib import results

# Ready is the first picture with the controls switched on, counted from the start of navigation.
READY = """() => {
  const shown = document.querySelector(".locolib-playground:has(fieldset:enabled):has(canvas)");
  if (shown) (window.game = shown.playground).play(false);
  return shown && performance.now();
}"""
STEPS = """async count => {
  const times = [];
  for (let frame = 0; frame < count; frame++) {
    const began = performance.now();
    await game.walker.step({ move: [Math.sin(frame / 60), Math.cos(frame / 60)] });
    times.push(performance.now() - began);
  }
  return times;
}"""


def measure(out: Path = ROOT / "_build", visits: int = 3) -> None:
    """Open the page from file:// in a fresh browser for each visit, and record the medians.

    Args:
        out: The folder that the book was built into.
        visits: How many times to open it.
    """
    path, ready, busy, steps = out / "html" / "notebooks" / "playground.html", [], [], []
    load = os.getloadavg()[0]
    for _ in range(visits):
        with chromium() as browser:
            page, _ = open_page(browser, path, viewport={"width": 1280, "height": 800})
            ready.append(page.wait_for_function(READY).json_value() / 1000)
            processes = browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")["processInfo"]
            busy.append(sum(process["cpuTime"] for process in processes if process["type"] == "renderer"))
            page.wait_for_timeout(1000)  # for software WebGL to finish with the processor
            steps += page.evaluate(STEPS, 600)
            version = browser.version
    result = {
        "ready s": median(ready),
        "ready CPU s": median(busy),  # in all of the page's threads, without the software WebGL
        "step ms": median(steps),
        "99th percentile step ms": sorted(steps)[int(0.99 * len(steps))],
        "page MB": path.stat().st_size / 1e6,
        "browser": f"headless Chromium {version}, software WebGL",
        "cores": os.cpu_count(),
        "load": load,
    }
    print(result)
    results.record("playground", result)


if __name__ == "__main__":
    tyro.cli(measure)
