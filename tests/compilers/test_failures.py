"""What goes wrong before or around a compiler. These need none installed."""

import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from launchcfg.catalog.finding import find_device
from launchcfg.compilers import intel, nvidia, toolkits
from launchcfg.compilers.build_cache import BuildCache
from launchcfg.compilers.compiling import can_compile, compile_with_notes
from launchcfg.compilers.job import CompilerFailedError
from launchcfg.model.code import Source
from launchcfg.model.errors import DeviceUnavailableError, InputError
from tests.support.architectures import known_architectures
from tests.support.compiled_binary import compile_source

OPENCL = Source(language="opencl", content=b"kernel void k() {}", path="k.cl")


@pytest.fixture
def ocloc(tmp_path, monkeypatch):
    """Put a script of the test's own in ocloc's place, and check that nothing is left behind."""
    if sys.platform != "linux":
        pytest.skip("needs a shell and /proc")
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    program = tmp_path / "ocloc"
    monkeypatch.setattr(toolkits, "programs", lambda name, roots: [str(program)])

    def install(script):
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)

    yield install
    assert not list(scratch.iterdir())


@pytest.mark.parametrize(
    ("language", "device", "words"),
    [
        ("cuda", "h100", "pip install nvidia-cuda-nvrtc"),
        ("ptx", "h100", "pip install --upgrade nvidia-nvjitlink"),
        ("hip", "MI300X", "hipcc"),
        ("opencl", "MI300X", "rocm-device-libs"),
        ("opencl", "h100", "apt install clang"),
        ("spirv", "Arc B580", "intel-ocloc"),
    ],
)
def test_a_missing_compiler_says_what_to_install(language, device, words, monkeypatch):
    for finder in ("programs", "libraries", "clangs"):
        monkeypatch.setattr(toolkits, finder, lambda *_: [])
    with pytest.raises(DeviceUnavailableError, match=words):
        compile_source(Source(language=language, content=b""), find_device(device))


@pytest.mark.parametrize(
    ("language", "device", "words"),
    [
        ("cuda", "MI300X", "CUDA source, which compiles for NVIDIA GPUs, not for .*MI300X"),
        ("hip", "h100", "HIP source, which compiles for AMD GPUs"),
        ("ptx", "UHD 630", "PTX, which compiles for NVIDIA GPUs"),
        ("spirv", "MI300X", "SPIR-V, which compiles for Intel GPUs"),
    ],
)
def test_a_language_that_the_vendor_cannot_take(language, device, words):
    with pytest.raises(InputError, match=words):
        compile_source(Source(language=language, content=b""), find_device(device))


@pytest.mark.parametrize(
    ("written", "runs_on"),
    [
        ("sm_90", ["sm_90", "sm_100", "sm_103", "sm_120"]),
        ("sm_90a", ["sm_90"]),
        ("sm_100f", ["sm_100", "sm_103"]),
    ],
)
def test_which_devices_take_ptx(written, runs_on):
    source = Source(language="ptx", content=f".version 8.8\n.target {written}, debug\n".encode())
    targets = ["sm_80", "sm_90", "sm_100", "sm_103", "sm_120"]
    assert [each for each in targets if can_compile(source, find_device(each))] == runs_on


def test_every_intel_family_has_a_name_for_ocloc():
    families = {each.target for each in known_architectures() if each.vendor == "intel"}
    assert families == set(intel._PRODUCTS)


@pytest.mark.parametrize(("option", "words"), [("-I", "needs a value"), ("-DA=1\nB", "one line")])
def test_a_bad_flag(option, words, ocloc):
    source = Source(language="opencl", content=b"", options=(option,))
    with pytest.raises(InputError, match=words):
        compile_source(source, find_device("UHD 630"))


def test_a_hung_compiler_is_ended_with_its_children(ocloc, tmp_path):
    ocloc(f"sleep 100 & echo $! >{tmp_path}/child; wait")
    with pytest.raises(InputError, match="more than the limit of 1 s"):
        compile_with_notes(OPENCL, find_device("UHD 630"), timeout_seconds=1)
    state = Path("/proc", (tmp_path / "child").read_text().strip(), "cmdline")
    deadline = time.monotonic() + 10
    while state.exists() and state.read_bytes():
        assert time.monotonic() < deadline


def test_a_compiler_that_nobody_waits_for_is_ended(ocloc, tmp_path):
    ocloc(f"touch {tmp_path}/started; sleep 100")
    cache = BuildCache()
    with ThreadPoolExecutor(1) as thread:
        compiling = thread.submit(cache.compile, OPENCL, find_device("UHD 630"))
        while not (tmp_path / "started").exists():
            time.sleep(0.01)
        with cache.abandoning(), pytest.raises(InputError, match="abandoned"):
            compiling.result(timeout=50)
    ocloc("exit 1")
    with pytest.raises(DeviceUnavailableError, match="ended with status 1"):
        cache.compile(OPENCL, find_device("UHD 630"))


def test_a_compiler_that_always_crashes_is_unusable(ocloc):
    ocloc('echo litter >litter; echo litter >"$TMPDIR/more"; kill -SEGV $$')
    with pytest.raises(DeviceUnavailableError, match="ocloc: The compiler crashed"):
        compile_source(OPENCL, find_device("UHD 630"))


def test_a_flood_of_errors_is_cut_short(ocloc):
    ocloc("if grep -rq empty .; then echo >kernel.bin; else seq 5000; exit 1; fi")
    with pytest.raises(InputError, match=r"\n100\n\.\.\. and 4900 more lines$"):
        compile_source(OPENCL, find_device("UHD 630"))


def test_libraries_in_the_working_folder_are_never_run(tmp_path, monkeypatch):
    (tmp_path / "nvidia" / "cu13").mkdir(parents=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [""])
    assert tmp_path / "nvidia" / "cu13" not in toolkits.cuda_roots()
    monkeypatch.setattr(sys, "path", [str(tmp_path)])
    assert tmp_path / "nvidia" / "cu13" in toolkits.cuda_roots()


def install_wheel(folder, *files):
    for file in files:
        (folder / "nvidia" / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / "nvidia" / file).touch()


@pytest.fixture
def nvrtc_wheels(tmp_path, monkeypatch):
    """Only the test's wheels are found, and a build gives its library's name and its flags."""
    monkeypatch.setattr(sys, "path", [str(tmp_path)])
    monkeypatch.setattr(toolkits, "_prefixes", list)
    monkeypatch.setattr(toolkits, "programs", lambda *_: [])
    monkeypatch.setattr(toolkits, "_USUAL_CUDA_ROOT", str(tmp_path / "none"))
    for variable in ("CUDA_HOME", "CUDA_PATH", "LD_LIBRARY_PATH"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setattr(nvidia, "run_library", lambda job, _, path, flags: (Path(path).name, flags))

    def compiled(cuda_major):
        device = replace(find_device("a100"), cuda_major=cuda_major)
        return compile_with_notes(Source(language="cuda", content=b""), device)

    return compiled


def test_the_compiler_is_one_whose_binaries_the_driver_loads(nvrtc_wheels, tmp_path):
    install_wheel(tmp_path, "cu13/lib/libnvrtc.so.13", "cu13/include/cuda_fp16.h")
    assert nvrtc_wheels(13).notes == nvrtc_wheels(None).notes == ()
    assert "nvidia-cuda-nvrtc-cu12" in nvrtc_wheels(12).notes[0]

    install_wheel(tmp_path, "cuda_nvrtc/lib/libnvrtc.so.12", "cuda_runtime/include/cuda_fp16.h")
    for major, headers in ((12, "cuda_runtime"), (13, "cu13")):
        compiled = nvrtc_wheels(major)
        library, flags = compiled.binary
        assert (library, compiled.notes) == (f"libnvrtc.so.{major}", ())
        first = next(flag for flag in flags if flag.endswith("include"))
        assert Path(first).parent.name == headers


def test_an_installed_compiler_is_not_advised_again(nvrtc_wheels, tmp_path, monkeypatch):
    def only_13(job, prefix, path, flags):
        if path.endswith("12"):
            raise CompilerFailedError("error: too modern")
        return b""

    install_wheel(tmp_path, "cu13/lib/libnvrtc.so.13", "cuda_nvrtc/lib/libnvrtc.so.12")
    monkeypatch.setattr(nvidia, "run_library", only_13)
    assert nvrtc_wheels(12).notes[0].endswith("refused the code: error: too modern")


def test_nvrtc_is_found_in_the_wheels_for_windows(nvrtc_wheels, tmp_path, monkeypatch):
    monkeypatch.setattr(toolkits.platform, "system", lambda: "Windows")
    install_wheel(
        tmp_path,
        "cu13/bin/x86_64/nvrtc-builtins64_135.dll",
        "cu13/bin/x86_64/nvrtc64_130_0.dll",
        "cuda_nvrtc/bin/nvrtc64_120_0.alt.dll",
        "cuda_nvrtc/bin/nvrtc64_120_0.dll",
    )
    assert nvrtc_wheels(13).binary[0] == "nvrtc64_130_0.dll"
    assert nvrtc_wheels(12).binary[0] == "nvrtc64_120_0.dll"
