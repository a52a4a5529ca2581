import dataclasses

import pytest

from launchcfg import Sweep
from launchcfg.model.integers import format_extents
from tests.support.browser import Browser, Visit
from tests.support.command_line import launchcfg
from tests.support.made_up_sweeps import KERNEL, made_up, saved
from tests.support.oracles import ROOT

RECORDINGS = sorted((ROOT / "examples" / "results").glob("*.json"))
PHONE = 360


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    opened = Browser(tmp_path_factory.mktemp("profile"))
    yield opened
    opened.close()


def drawn(folder, *words):
    page = folder / "report.html"
    assert launchcfg("report", *words, "-o", page).status == 0
    return page


def assert_sound(browser, page):
    for width in (1200, PHONE):
        assert browser.open(page, width) == Visit(requests=[], complaints=[])
        browser.value("document.querySelectorAll('details').forEach(each => each.open = true)")
        assert browser.value("document.documentElement.scrollWidth") <= width
    heights = browser.value("[...document.querySelectorAll('svg')].map(s => s.clientHeight)")
    assert len(heights) >= 3
    assert min(heights) > 80
    ids = browser.value("[...document.querySelectorAll('[id]')].map(each => each.id)")
    assert len(ids) == len(set(ids))


def test_the_browser_notices_requests_and_errors(browser, tmp_path):
    page = tmp_path / "faulty.html"
    page.write_text(
        "<img src=missing.png><script>undefined_name</script><svg><path d=oops /></svg>"
    )
    requests, complaints = browser.open(page)
    assert requests == [(tmp_path / "missing.png").as_uri()]
    for fault in ("missing.png", "undefined_name", "oops"):
        assert any(fault in complaint for complaint in complaints)


def test_the_recordings_are_of_a_gpu_in_one_and_two_dimensions():
    sweeps = [Sweep.load(path) for path in RECORDINGS]
    assert {isinstance(each.n, int) for each in sweeps} == {True, False}
    assert not any(each.device.is_cpu for each in sweeps)


@pytest.mark.parametrize("recording", RECORDINGS, ids=lambda path: path.stem)
def test_a_recording_opens_offline_with_the_verdict_on_the_first_screen(
    browser, recording, tmp_path
):
    assert_sound(browser, drawn(tmp_path, recording))
    best = Sweep.load(recording).best
    headline = browser.value("document.querySelector('.headline').innerText")
    assert headline.startswith(f"Best: {format_extents(best.threads)} threads, ")
    assert browser.value("document.querySelector('pre').getBoundingClientRect().bottom") < 640


def test_a_heat_map_with_failures_opens_offline(browser, tmp_path):
    times = {(32, 8): 10.0, (64, 4): 10.1, (8, 32): "timeout", (32, 24): 14.0}
    result = saved(made_up(times, n=(640, 480)), tmp_path / "result.json")
    assert_sound(browser, drawn(tmp_path, result))
    assert browser.value("document.querySelector('.failures').innerText").startswith(
        "timeout at 8x32"
    )


def test_a_binary_opens_offline(browser, tmp_path):
    assert_sound(browser, drawn(tmp_path, ROOT / "examples" / "vcopy.hsaco", "-d", "MI250X"))


def test_names_stay_text(browser, tmp_path):
    names = ["<script>alert(1)</script>", '"></title></svg><img src=x> $\\frac{a$ &amp;' + "w" * 30]
    files = []
    for at, name in enumerate(names):
        result = made_up(
            kernel=dataclasses.replace(KERNEL, name=name), warnings=(name,), arguments=(name,)
        )
        files.append(saved(result, tmp_path / f"{at}.json"))
    for inputs in (files, files[:1]):
        assert_sound(browser, drawn(tmp_path, *inputs))
        assert browser.value("document.querySelectorAll('script, img').length") == 0
        labels = browser.value(
            "[...document.querySelectorAll('.verdict h2')].map(h => h.innerText)"
        )
        assert labels == (names if len(inputs) > 1 else [])
    assert (
        browser.value("[document.title, document.querySelector('h1').innerText]") == names[:1] * 2
    )
