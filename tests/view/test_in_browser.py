"""The player in headless Chromium, as an exported file and as a widget with no kernel."""

import io

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import TimeoutError, expect

from book.browser import find_chromium, open_page, wait_until_moving, widget_page
from locolib.view import palette, pick, write_html
from locolib.view.encoding import pack
from locolib.view.picker import STATIC_VARIABLE

pytestmark = pytest.mark.skipif(not find_chromium(), reason="no Chromium on the path or in $CHROMIUM")
expect.set_options(timeout=30_000)
LABEL = "</script><img src=x onerror=alert(1)> é $x"


@pytest.fixture
def visit(browser, tmp_path):
    opened = []

    def visit(content, **options):
        (tmp_path / "page.html").write_bytes(content)
        opened.append(
            open_page(browser, tmp_path / "page.html", viewport={"width": 360, "height": 320}, **options)
        )
        return opened[-1][0]

    yield visit
    for page, faults in opened:
        page.close()
        assert faults == []


def settle(page):
    page.evaluate("async () => { for (let i = 0; i < 4; i++) await new Promise(requestAnimationFrame) }")


def picture(page):
    settle(page)
    return Image.open(io.BytesIO(page.locator("canvas").screenshot()))


def test_an_export_plays_offline_and_rests_while_out_of_view(visit, stride):
    page = visit(write_html({LABEL: stride}, title=LABEL) + b"<div style='height: 3000px'></div>")
    player = page.locator(".locolib-player")
    wait_until_moving(player)
    assert page.title() == page.locator(".locolib-labels").inner_text() == LABEL

    page.evaluate("scrollTo(0, 2000)")
    settle(page)
    frame = page.locator("output").text_content()
    page.wait_for_timeout(300)
    assert page.locator("output").text_content() == frame
    wait_until_moving(player)


def test_scrubbing_and_orbiting_redraw_a_paused_figure(visit, stride, columns_of):
    page = visit(write_html(stride, azimuth=0.0, highlight=range(20, 30)), reduced_motion="reduce")
    expect(page.locator("output")).to_have_text("0 / 59")
    front = picture(page)
    assert columns_of(front, palette.RIGHT).mean() < columns_of(front, palette.LEFT).mean()
    for frame, tinted in ((19, False), (20, True), (29, True), (30, False)):
        page.get_by_label("Frame").fill(str(frame))
        assert (len(columns_of(picture(page), palette.HIGHLIGHT)) > 50) == tinted

    page.mouse.move(20, 100)
    page.mouse.down()
    page.mouse.move(350, 100)
    back = picture(page)
    assert columns_of(back, palette.LEFT).mean() < columns_of(back, palette.RIGHT).mean()

    page.set_default_timeout(700)
    with pytest.raises(TimeoutError):
        wait_until_moving(page.locator(".locolib-player"))


def test_the_browser_unpacks_what_python_packed(visit, stride):
    track = np.random.default_rng(0).normal(size=(50, 4, 3)).cumsum(0) - 300
    unpacked = visit(write_html(stride[:1])).evaluate(
        "async packed => [...await unpack(packed)]", pack(track, 1e-3)
    )
    np.testing.assert_allclose(unpacked, track.ravel(), atol=6e-4)


def test_controls_choose_among_clips_with_no_kernel(visit, stride, monkeypatch):
    monkeypatch.setenv(STATIC_VARIABLE, "1")
    widget = pick(
        lambda style, speed: {f"{style} at {speed}": stride}, style=["a", "b"], speed=[1.0, 2.0, 3.0]
    )
    page = visit(widget_page(widget))
    wait_until_moving(page.locator(".locolib-player"))
    labels = page.locator(".locolib-labels")
    expect(labels).to_have_text("a at 2.0")
    page.get_by_role("button", name="b", exact=True).click()
    expect(labels).to_have_text("b at 2.0")
    page.locator(".noUi-handle").press("ArrowRight")
    expect(labels).to_have_text("b at 3.0")
