"""The real cuda-python binding over a stand-in driver with a scripted clock."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from launchcfg import Sweep
from tests.support.oracles import ROOT, need_module, need_program

VCOPY = ROOT / "examples" / "vcopy.cubin"

DEVICE_ARRAYS = """
import sys
import numpy as np
from cuda.bindings import driver
from launchcfg import sweep

x = np.asfortranarray(np.arange(600, dtype=np.float32).reshape(20, 30))
out = np.zeros(600, np.float32)

class Interface:
    __cuda_array_interface__ = x.__array_interface__

class Dlpack:
    def __dlpack_device__(self): return 2, 0
    def __dlpack__(self): return out.__dlpack__()

args = [Interface(), Dlpack(), 600]
found = sweep(sys.argv[1], 600, args=args, check={1: x.ravel("F")}, threads=[64, 192])
assert [trial.status for trial in found.trials] == ["ok", "ok"] and not out.any()
assert not int(driver.cuCtxGetCurrent()[1])
"""


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    need_module("cuda.bindings.driver")
    folder = tmp_path_factory.mktemp("libcuda")
    source = Path(__file__).with_name("libcuda_stand_in.c")
    library = ["-shared", "-fPIC", "-O2", "-Wl,-soname,libcuda.so.1", "-o", folder / "libcuda.so.1"]
    subprocess.run([need_program("cc"), source, *library, "-ldl"], check=True)

    def run(*words):
        environment = {**os.environ, "LD_LIBRARY_PATH": str(folder)}
        done = subprocess.run([sys.executable, *words], env=environment, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout

    return run


def test_times_are_free_of_graph_overhead_and_faults_cost_one_trial(python):
    found = json.loads(python("-m", "launchcfg", "sweep", VCOPY, "-n", "5000", "--json"))
    times = {trial["threads"]: trial["median_us"] for trial in found["trials"]}
    scripted = dict.fromkeys(range(32, 1025, 32), 3) | {192: 2, 640: None, 992: None}
    assert times == pytest.approx(scripted, abs=1e-3)
    failed = {each["threads"]: each["status"] for each in found["trials"] if each["reason"]}
    assert failed == {640: "crashed", 992: "refused"}
    assert (found["best"]["threads"], found["ties"], found["restored"]) == (192, [], [])
    assert found["classic"]["threads"] == 1024


@pytest.mark.parametrize(
    ("flags", "times", "restored"),
    [
        (["--arg=i32[n]=indices", "--arg=i32[n]=7", "--arg=n"], [3, 2], [1]),
        (["--cold"], [13, 12], [1]),
        # Outputs with spare room, of floats and of integers.
        (["--arg=f32[n]=random", "--arg=f32[n+64]", "--arg=n"], [3, 2], []),
        (["--arg=i32[n]=indices", "--arg=i32[4*n]=3", "--arg=n"], [3, 2], []),
        # Each launch moves the data on by one, so it reads what the last one wrote.
        (["--arg=f32[n+1]=random@1", "--arg=&0", "--arg=n"], [3, 2], [0, 1]),
    ],
)
def test_what_is_read_is_restored_and_a_cold_cache_is_emptied_outside_the_timing(
    python, flags, times, restored
):
    words = ["sweep", VCOPY, "-n", "5000", "-t", "64,192", "--json", *flags]
    found = json.loads(python("-m", "launchcfg", *words))
    assert [trial["median_us"] for trial in found["trials"]] == pytest.approx(times, rel=1e-4)
    assert found["restored"] == restored


def test_gains_are_over_the_baseline_which_may_be_any_size(python):
    words = ["sweep", VCOPY, "-n", "5000", "-t", "64,192", "--baseline", "100"]
    found = json.loads(python("-m", "launchcfg", *words, "--json"))
    gains = {trial["threads"]: trial["speedup"] for trial in found["trials"]}
    assert gains == pytest.approx({64: 1, 100: 1, 192: 1.5}, rel=1e-4)
    assert (found["baseline"]["blocks"], found["compared_with"]) == (50, "baseline")
    text = python("-m", "launchcfg", *words).decode()
    assert "100 threads, 50 blocks: 3.00 us, 1.50 times the best" in text
    assert text.endswith("To launch it:\n  vcopy<<<(n + 191) / 192, 192>>>(...);\n")


def test_with_a_block_macro_no_block_is_said_to_be_skipped(python, tmp_path):
    (tmp_path / "k.cu").write_text("""
        extern "C" __global__ void vcopy(const float* in, float* out, int n)
        { int i = blockIdx.x * B + threadIdx.x; if (i < n) out[i] = in[i]; }""")
    words = ["sweep", tmp_path / "k.cu", "-n", "5000", "--block-macro", "B", "--max-threads", "96"]
    found = json.loads(python("-m", "launchcfg", *words, "--json"))
    assert ([trial["threads"] for trial in found["trials"]], found["warnings"]) == (
        [32, 64, 96],
        [],
    )


def test_a_search_times_its_trials_as_the_finalists_are_timed(python, monkeypatch):
    monkeypatch.setenv("STAND_IN_CACHE_BYTES", "8192")  # Restoring the output now empties it.
    sizes = ",".join(map(str, {*range(32, 961, 32)} - {640}))
    words = ["sweep", VCOPY, "-n", "5000", "--evaluations", "28", "--json"]
    words += ["--arg=f32[n]=random", "--arg=f32[n]", "--arg=n"]
    trials = json.loads(python("-m", "launchcfg", *words, "-t", sizes))["trials"]
    assert {round(each["median_us"], 2) for each in trials} <= {2, 3}


def test_nvrtc_does_not_start_the_driver(python, tmp_path, monkeypatch):
    monkeypatch.setenv("STAND_IN_START_MARK", str(tmp_path / "started"))
    python("-m", "launchcfg", "suggest", VCOPY.with_suffix(".cu"), "-n", "5000", "-d", "h100")
    assert not (tmp_path / "started").exists()


def test_device_arrays_are_copied_in_memory_order_and_the_context_is_left(python):
    python("-c", DEVICE_ARRAYS, VCOPY)


OUTCOME = """
import sys, warnings
from launchcfg import LaunchcfgError, sweep
with warnings.catch_warnings(record=True) as caught:
    try:
        sweep(sys.argv[1], 5000, threads=64, device=sys.argv[2])
    except LaunchcfgError as error:
        print(type(error).__name__, error)
print(*(each.message for each in caught))
"""


@pytest.mark.parametrize(
    ("setting", "path", "device", "words"),
    [
        ("MPS=1", VCOPY, "cuda:0", "shared through MPS"),
        ("COMPUTE_MODE=3", VCOPY, "cuda:0", "exclusive-process.*in_process=True"),
        ("VERSION=12040", VCOPY.with_suffix(".cu"), "cuda:0", "Error.*nvidia-cuda-nvrtc-cu12"),
        ("MPS=0", VCOPY, "h100", "has 4 SMs and H100 SXM has 132.*name it as cuda:0"),
    ],
)
def test_a_gpu_that_is_shared_old_or_cut_down(python, setting, path, device, words, monkeypatch):
    monkeypatch.setenv(*f"STAND_IN_{setting}".split("="))
    assert re.search(words, python("-c", OUTCOME, path, device).decode())


def test_template_arguments_macros_and_register_caps_are_tuned_with_the_block(python, tmp_path):
    source = tmp_path / "k.cu"
    source.write_text("""
        template <class T, int TILE>
        __global__ void vcopy(const T* in, T* out, int n) {
            static_assert(TILE != 3, "no threes");
            __shared__ T staged[TILE * ROWS];
            int i = blockIdx.x * blockDim.x + threadIdx.x;
            if (i < n) atomicAdd(staged + i % (TILE * ROWS), out[i] = in[i]);
        }
    """)
    words = ["-m", "launchcfg", "sweep", source, "-k", "vcopy<float, TILE>", "-n", "5000", "--json"]
    words += ["--param", "TILE=1,3,64", "--param", "ROWS=128", "--max-registers", "32,none"]
    words += ["-t", "128,192", "--where", "TILE == 64 or max_registers == None"]
    found = json.loads(python(*words))
    assert {
        (each["parameters"]["TILE"], each["parameters"]["max_registers"], each["threads"]): (
            each["median_us"] and round(each["median_us"], 2)
        )
        for each in found["trials"]
    } == {
        (tile, cap, threads): None if tile == 3 else time
        for tile, cap in [(1, None), (3, None), (64, 32), (64, None)]
        for threads, time in [(128, 3), (192, 2)]
    }
    assert all("no threes" in each["reason"] for each in found["trials"] if each["reason"])
    assert found["kernel"]["shared_bytes"] == 4 * 128 * found["best_parameters"]["TILE"]
    assert list(Path(os.environ["LAUNCHCFG_CACHE_DIR"]).glob("builds-1/*"))


def test_a_parameter_that_leaves_the_kernel_the_same_is_named(python, tmp_path):
    source = tmp_path / "k.cu"
    source.write_text("""
        extern "C" __global__ void other(float* out) { *out = OTHERS + IN_LAUNCH; }
        extern "C" __global__ void vcopy(const float* in, float* out, int n) {
            int i = blockIdx.x * blockDim.x + threadIdx.x;
            if (i < n - OWN) out[i] = in[i];
        }
    """)
    words = ["-m", "launchcfg", "sweep", source, "-k", "vcopy", "-n", "5000", "-t", "128", "--json"]
    words += ["--param", "OTHERS=1,2", "--param", "OWN=1,2", "--param", "IN_LAUNCH=4,8"]
    warned = json.loads(python(*words, "--shared", "IN_LAUNCH"))["warnings"]
    assert re.findall(r"differ only in (\w+)", " ".join(warned)) == ["OTHERS"]


@pytest.mark.parametrize(("element", "is_held"), [("i * 64 + j", True), ("j * n + i", False)])
def test_only_a_kernel_that_walks_rows_is_tried_with_fewer_blocks_held(
    python, tmp_path, element, is_held
):
    source, saved = tmp_path / "k.cu", tmp_path / "result.json"
    source.write_text(f"""
        extern "C" __global__ void vcopy(const float* in, float* out, int n) {{
            int i = blockIdx.x * blockDim.x + threadIdx.x;
            for (int j = 0; i < n && j < n % 64; j++) out[i] += in[{element}];
        }}
    """)
    words = ["-n", "5000", "-t", "64,192,256", "-o", saved]
    text = python("-m", "launchcfg", "sweep", source, *words).decode()
    found = Sweep.load(saved)
    assert (found.best, found.best.shared_bytes) == ((192, 27), 0)
    assert (found.held is not None, "Carveout, 3);\n  vcopy<<<" in text) == (is_held, is_held)
    if is_held:
        assert (found.held.launch, found.held.launch.shared_bytes) == ((256, 20), 3072)
        assert found.held.speedup == pytest.approx(2, rel=1e-2)
        assert "(n + 255) / 256, 256, 3072>>>" in text
