import dataclasses
import errno
import multiprocessing
import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from launchcfg import InputError, Kernel, LaunchcfgWarning, explain, get_device, load, suggest
from launchcfg.binaries.machine_code import machine_code
from launchcfg.model.code import Source
from launchcfg.model.launch import Launch
from launchcfg.sizing.options import Options
from launchcfg.store import results
from launchcfg.store.entry import decoded
from launchcfg.store.folder import read_store, store_path
from launchcfg.store.identity import source_digest
from tests.support.command_line import launchcfg
from tests.support.fixtures import EXAMPLES

CUBIN = (EXAMPLES / "vcopy.cubin").read_bytes()
SAMPLES = Path(__file__).parents[1] / "released" / "store-v1"
N = 10**7
MEASURED = 96  # The model never picks this for a large copy.

fork = multiprocessing.get_context("fork")
pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork")


def remember(kernel=None, n=N, threads=MEASURED, blocks=None, sizes=None, **options):
    device = get_device("h100")
    launch = Launch(threads, blocks or -(-n // threads), 0, False, device)
    kernel = kernel or load(CUBIN)
    return results.remember(
        kernel, device, Options.checked(threads=sizes, **options), n, launch, 12.5
    )


def tuned(n=N, kernel=CUBIN, **options):
    """As a new process would see it."""
    results._read.clear()
    return suggest(kernel, n, tuned=True, **options)


def only_file():
    (path,) = Path(store_path()).rglob("*.json")
    return path


def test_results_count_only_on_request(monkeypatch):
    kernel = load(CUBIN)
    predicted = suggest(kernel, N)
    assert suggest(kernel, N, tuned=True) == predicted
    assert remember(kernel)
    assert suggest(kernel, N) == predicted != suggest(kernel, N, tuned=True) == (96, 104167)
    monkeypatch.setenv("LAUNCHCFG_TUNED", "1")
    assert suggest(kernel, N).threads == MEASURED
    assert suggest(kernel, N, tuned=False) == predicted
    monkeypatch.setenv("LAUNCHCFG_TUNED", "0")
    assert suggest(kernel, N) == predicted
    with pytest.raises(InputError, match="tuned must be"):
        suggest(kernel, N, tuned="false")


def test_a_result_outlives_the_tables_learning_its_devices_name(monkeypatch):
    device = dataclasses.replace(get_device("h100"), name="NVIDIA GH200 144G HBM3e")
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr("launchcfg.store.identity._product", lambda each: each.name)
        launch = Launch(MEASURED, -(-N // MEASURED), 0, False, device)
        assert results.remember(load(CUBIN), device, Options.checked(), N, launch, 12.5)
    assert tuned(device=device).threads == MEASURED


def test_explain_says_that_it_was_measured():
    remember()
    explanation = explain(CUBIN, N + 1, tuned=True)
    assert (explanation.launch, explanation.basis) == (tuned(N + 1), "measured")
    assert explanation.occupancy.threads == MEASURED
    assert "12.5 us at n = 10000000" in explanation.decided_by
    assert explain(CUBIN, N).basis == "predicted"


def test_the_nearest_n_within_a_factor_of_two_serves():
    remember()
    remember(n=2 * N, threads=160)
    sizes = {n: tuned(n).threads for n in (N // 2, 14 * 10**6, 15 * 10**6, 4 * N)}
    assert list(sizes.values()) == [96, 96, 160, 160]
    assert tuned(N + 1000) == (96, 104178)
    for n in (0, N // 2 - 1, 4 * N + 1, N // 3):
        assert tuned(n) == suggest(CUBIN, n)


def test_device_and_options_must_match():
    remember(shared=lambda threads: 4 * threads)
    assert tuned(shared=lambda size: size << 2).threads == MEASURED
    for other in ({}, {"shared": lambda t: 8 * t}, {"shared": lambda t: 4 * t, "units": 60}):
        device = get_device("h100", units=other.pop("units", None))
        assert tuned(device=device, **other).threads != MEASURED


def test_a_card_is_one_product_by_any_name():
    remember()
    attached = dataclasses.replace(get_device("h100"), name="NVIDIA H100 80GB HBM3")
    assert {tuned(device=each).threads for each in (attached, "H100", "sm_90")} == {MEASURED}
    assert tuned(device="H200").threads != MEASURED


def test_a_result_is_checked_for_legality_again():
    remember(n=96 * 2**17, exact=True)
    assert tuned(96 * 2**16, exact=True).threads == MEASURED
    assert tuned(2**24, exact=True) == suggest(CUBIN, 2**24, exact=True)
    for threads in (2048, 33):
        remember(threads=threads)
        assert tuned() == suggest(CUBIN, N)
    remember(threads=33, sizes=[33, 256])
    assert tuned(threads=[33, 256]).threads == 33


def test_a_striding_grid_is_kept_and_a_covering_one_follows_n():
    remember(blocks=528, grid_stride=True)
    remember(n=1000, grid_stride=True)
    assert tuned(N + 999, grid_stride=True) == (96, 528)
    assert tuned(1900, grid_stride=True) == (96, 20)


def test_the_key_is_the_code_and_not_the_path(tmp_path):
    remember()
    path = tmp_path / "renamed.bin"
    path.write_bytes(CUBIN)
    assert tuned(kernel=path).threads == MEASURED
    code = machine_code(load(CUBIN))
    path.write_bytes(CUBIN.replace(code, code[:-1] + bytes([code[-1] ^ 1])))
    assert load(path).name == "vcopy"
    assert tuned(kernel=path).threads != MEASURED


def test_source_is_keyed_by_its_headers_and_flags_wherever_they_lie(tmp_path):
    def digest(folder, header, *flags):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "a.h").write_text('#include "b.h"\n#include "a.h"')
        (tmp_path / folder / "b.h").write_text(header)
        options = ("-I", str(tmp_path / folder), *flags)
        return source_digest(Source(language="opencl", content=b"#include <a.h>", options=options))

    assert digest("one", "x") == digest("two", "x")
    assert len({digest("3", "x"), digest("4", "y"), digest("5", "x", "-DA")}) == 3


def test_a_kernel_without_code_is_not_stored():
    assert not remember(Kernel(name="vcopy", target="sm_90"))
    assert os.listdir(store_path()) == []


def test_the_folder_is_read_once_and_merging_is_copying(tmp_path, monkeypatch):
    first = store_path()
    remember()
    monkeypatch.setenv("LAUNCHCFG_CACHE_DIR", str(tmp_path))
    remember(n=1000, threads=160)
    shutil.copytree(first, tmp_path, dirs_exist_ok=True)
    assert suggest(CUBIN, N, tuned=True).threads != MEASURED
    assert (tuned().threads, tuned(1000).threads) == (MEASURED, 160)


def write_and_read(rank):
    kernel = load(CUBIN)
    for step in range(4):
        assert remember(kernel, n=1000 * (rank + 1) + step)
        assert remember(kernel)
        assert suggest(kernel, N, tuned=True).threads == MEASURED
    assert read_store(store_path())[1] == []


def test_16_processes_and_16_threads_lose_nothing():
    processes = [fork.Process(target=write_and_read, args=(rank,)) for rank in range(16)]
    for process in processes:
        process.start()
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(write_and_read, range(16, 32)))
    for process in processes:
        process.join()
    assert [process.exitcode for process in processes] == [0] * 16
    expected = {(1000 * (rank + 1) + step,) for rank in range(32) for step in range(4)}
    assert {entry.n for entry in read_store(store_path())[0]} == expected | {(N,)}


def die_in_mid_write():
    os.fsync = lambda file: (os.ftruncate(file, 40), os.kill(os.getpid(), signal.SIGKILL))
    remember(threads=160)


def test_a_writer_killed_in_mid_write_leaves_the_older_result():
    remember()
    writer = fork.Process(target=die_in_mid_write)
    writer.start()
    writer.join()
    assert writer.exitcode == -signal.SIGKILL
    assert len(os.listdir(only_file().parent)) == 2
    assert tuned().threads == MEASURED
    assert launchcfg("cache", "clear", "--json").document["removed"] == 1
    assert os.listdir(store_path()) == []


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: b"",
        lambda text: text[:50],
        lambda text: b"\xff\xfe\xfd",
        lambda text: b"[" * 100_000,
        lambda text: b"[1]",
        lambda text: text.replace(b'"version": 1', b'"version": 2'),
        lambda text: text.replace(b"[96]", b"[0]"),
        lambda text: text.replace(b"[96]", b'["96"]'),
        lambda text: text.replace(b"[96]", b"[96, 1]"),
        lambda text: text.replace(b"12.5", b"NaN"),
        lambda text: text.replace(b"12.5", b'"12.5"'),
        lambda text: text.replace(b'"options": {}', b'"options": 3'),
    ],
)
def test_a_damaged_entry_is_passed_over(damage):
    remember()
    only_file().write_bytes(damage(only_file().read_bytes()))
    assert tuned() == suggest(CUBIN, N)
    assert launchcfg("cache", "list", "--json").document["unreadable"] == [str(only_file())]


def test_an_entry_saved_again_by_an_editor_still_reads():
    remember()
    text = only_file().read_text().replace(", ", ",\r\n")
    for encoding in ("utf-8-sig", "utf-16"):
        only_file().write_bytes(text.encode(encoding))
        assert tuned().threads == MEASURED


@pytest.mark.parametrize(("step", "code"), [("fsync", errno.ENOSPC), ("makedirs", errno.EROFS)])
def test_a_full_or_read_only_folder_costs_only_the_new_result(monkeypatch, step, code):
    def fail(*arguments, **options):
        raise OSError(code, os.strerror(code))

    remember()
    monkeypatch.setattr(os, step, fail)
    with pytest.warns(LaunchcfgWarning, match=os.strerror(code)):
        assert not remember(threads=160)
    assert tuned().threads == MEASURED
    assert len(os.listdir(only_file().parent)) == 1


def test_a_file_in_place_of_the_folder(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("LAUNCHCFG_CACHE_DIR", str(tmp_path / "file"))
    with pytest.warns(LaunchcfgWarning, match="not stored"):
        assert not remember()
    assert tuned() == suggest(CUBIN, N)


def test_version_1_is_still_read_and_written():
    (sample,) = SAMPLES.rglob("*.json")
    (entry,), _ = read_store(str(SAMPLES))
    assert (entry.n, entry.threads, entry.options) == ((N,), (96,), {"max_threads": 512})
    assert decoded(sample.read_bytes()).encoded() == sample.read_bytes()


def test_the_cache_command(tmp_path, monkeypatch):
    monkeypatch.setenv("LAUNCHCFG_CACHE_DIR", str(tmp_path))
    (tmp_path / "notes.json").write_text("{}")
    remember(shared=64)
    assert launchcfg("cache", "path").out == f"{tmp_path}\n"
    row = launchcfg("cache", "list").out.splitlines()[-1].split()
    assert row == ["vcopy", "H100", "SXM", "10000000", "96", "104167", "12.50", "shared=64"]
    (listed,) = launchcfg("cache", "list", "--json").document["results"]
    assert (listed["n"], listed["threads"], listed["median_us"]) == (N, 96, 12.5)
    assert "Removed 1 result " in launchcfg("cache", "clear").out
    assert os.listdir(tmp_path) == ["notes.json"]
    assert launchcfg("cache", "empty").status == 2


@pytest.mark.filterwarnings("ignore::launchcfg.LaunchcfgWarning")
def test_shapes_of_the_same_sides_keep_a_winner_each():
    n, shapes = (1024, 1024), [(32, 8), (8, 32)]
    for x, y in shapes:
        assert remember(n=n, threads=(x, y), blocks=(1024 // x, 1024 // y), sizes=(x, y))
    results._read.clear()
    assert [explain(CUBIN, n, threads=each, tuned=True).basis for each in shapes] == [
        "measured"
    ] * 2
