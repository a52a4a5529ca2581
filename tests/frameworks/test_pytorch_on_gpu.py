"""docs/pytorch.md run as it is written, and PyTorch's own objects."""

import contextlib
import re
from types import SimpleNamespace

import pytest

from launchcfg import LaunchcfgWarning, Tuner, explain, get_device, suggest, sweep
from tests.support.oracles import ROOT

pytestmark = pytest.mark.gpu


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    pytest.importorskip("torch")
    text = (ROOT / "docs" / "pytorch.md").read_text(encoding="utf-8")
    names = {}
    with pytest.MonkeyPatch.context() as patch, contextlib.chdir(ROOT):
        patch.setenv("LAUNCHCFG_CACHE_DIR", str(tmp_path_factory.mktemp("store")))
        patch.setenv("TORCH_EXTENSIONS_DIR", str(tmp_path_factory.mktemp("extensions")))
        for block in re.findall(r"(?ms)^```python\n(.*?)^```", text):
            exec(block, names)
    return SimpleNamespace(**names)


def test_the_page_gives_right_results(page):
    page.torch.testing.assert_close(page.y, page.expected)
    assert (page.values == 2).all()
    assert {trial.status for trial in page.found.trials} == {"ok"}
    assert not page.found.warnings


def test_the_tuner_on_a_side_stream_agrees_with_the_sweep(page):
    swept_us = {trial.threads: trial.median_us for trial in page.found.trials}
    best = page.tuner.best(page.rows)
    trials = page.tuner.timings()["ranges"][0]["trials"]
    tuned_us = next(each["median_us"] for each in trials if each["threads"] == best.threads)
    print(f"swept {swept_us}\ntuned {trials}")
    assert best.blocks == page.rows
    assert tuned_us == pytest.approx(swept_us[best.threads], rel=0.1)
    assert swept_us[best.threads] <= 1.1 * min(swept_us.values())


@pytest.mark.parametrize("rows", [16384, 1024])
def test_the_tuner_does_not_settle_on_the_wrong_stream(page, rows):
    torch, tuner = page.torch, Tuner(page.kernel, per_block=1)
    idle = torch.cuda.Stream()
    with pytest.warns(LaunchcfgWarning, match="cannot be the kernel's"):
        for _ in range(100):
            with torch.cuda.stream(page.side), tuner.launch(rows, stream=idle) as launch:
                page.rms_norm(*launch)
    torch.cuda.synchronize()
    assert tuner.best(rows) is None


def test_every_name_for_the_gpu(page):
    specs = page.x.device, page.torch.device("cuda"), 0
    assert {get_device(spec) for spec in specs} == {get_device("cuda:0")}
    assert suggest(page.norms, 64, per_block=1) == suggest(page.kernel, 64, per_block=1)


def test_a_kernel_from_compile_kernel_is_swept_in_this_process(page):
    n = page.values.numel()
    assert "scale" in explain(page.scale, n).kernel.name
    found = sweep(page.scale, n, args=[page.values, n], check={0: page.values * 2}, budget=0.3)
    assert {trial.status for trial in found.trials} == {"ok"}
    assert (page.values == 2).all()
