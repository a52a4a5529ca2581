"""Whole sweeps through hip-python. The times are the stand-ins' own, so the winner is known."""

import json
import math
import shlex

import pytest

from tests.support.amd import MI210, MI300X, RX_7900_XTX, real_hip, stand_in_hip
from tests.support.oracles import ROOT, need_program

VCOPY = ROOT / "examples" / "vcopy.hsaco"
PROGRAM = ROOT / "tests" / "fixtures" / "amd" / "program"


def swept(machine, *words, **variables):
    process = machine.launchcfg("sweep", *words, "--json", **variables)
    assert process.returncode == 0, process.stderr
    result = json.loads(process.stdout)
    assert {trial["status"] for trial in result["trials"]} == {"ok"}
    assert result["best"]["threads"] == 128
    return result


def check_times(result, overhead_us=0):
    medians_us = {trial["threads"]: round(trial["median_us"]) for trial in result["trials"]}
    assert medians_us == {
        threads: 100 + 20 * math.ceil(abs(math.log2(threads / 128))) + overhead_us
        for threads in {64, 128, 256, 512, 1024, *medians_us}
    }


def check_launches(machine, result, target, n):
    launches = machine.launches()
    assert {(each.target, each.threads, each.blocks, each.n) for each in launches} == {
        (target, trial["threads"], math.ceil(n / trial["threads"]), n) for trial in result["trials"]
    }
    assert all(abs(each.source - each.destination) >= 4 * n for each in launches)


@pytest.mark.parametrize("machine_with", [real_hip, stand_in_hip])
def test_a_bare_code_object_with_nothing_else_typed(machine_with, tmp_path):
    machine = machine_with(tmp_path, MI300X, MI210)
    result = swept(machine, VCOPY)
    assert result["device"]["address"] == "hip:1"
    check_times(result)
    check_launches(machine, result, "gfx90a:sramecc+:xnack-", 2**20)


def test_a_host_executable_on_the_one_visible_gpu(tmp_path):
    machine = stand_in_hip(tmp_path, MI210, RX_7900_XTX)
    result = swept(machine, PROGRAM, "-k", "vcopy", "-n", 5000, HIP_VISIBLE_DEVICES="1")
    assert (result["device"]["address"], result["kernel"]["target"]) == ("hip:0", "gfx1100")
    check_launches(machine, result, "gfx1100", 5000)


def test_source_is_compiled_by_hiprtc_and_its_result_checked(tmp_path):
    machine = real_hip(tmp_path, MI300X)
    arguments = shlex.split("--arg f32[n]=indices --arg f32[n] --arg i32=n --expect 1=1999*2000/2")
    result = swept(machine, VCOPY.with_suffix(".hip"), "-n", 2000, *arguments)
    assert (result["compared_with"], result["kernel"]["notes"]) == ("expected", [])
    check_launches(machine, result, "gfx942:sramecc+:xnack-", 2000)


def test_a_variable_is_set_and_shared_memory_is_dirtied(tmp_path):
    source = tmp_path / "vcopy.hip"
    source.write_text("""#include <hip/hip_runtime.h>
        __constant__ float bias;
        extern "C" __global__ void vcopy(const float* in, float* out, int n) {
            __shared__ volatile float staged[1024];
            int i = blockIdx.x * blockDim.x + threadIdx.x;
            if (i < n) staged[threadIdx.x] = in[i], out[i] = staged[threadIdx.x] + bias;
        }""")
    # Over the stand-in, it writes the variable and the number of dirtied bytes.
    words = "-t 64,128 --arg f32[n] --arg f32[n] --arg n --symbol bias=0.5 --expect 1=65536.5"
    result = swept(real_hip(tmp_path, MI300X), source, "-n", 2000, "--tolerance=0", *words.split())
    assert (result["compared_with"], result["warnings"]) == ("expected", [])


def test_a_runtime_that_cannot_hold_a_stream_is_timed_plainly(tmp_path):
    result = swept(stand_in_hip(tmp_path, MI210, basic=True), VCOPY, "-n", 5000)
    check_times(result, overhead_us=7)


def test_with_no_matching_gpu_it_offers_suggest(tmp_path):
    process = stand_in_hip(tmp_path, RX_7900_XTX).launchcfg("sweep", VCOPY)
    assert process.returncode == 3
    assert "gfx1100" in process.stderr
    assert f"launchcfg suggest {shlex.quote(str(VCOPY))} -n 1048576 -d gfx90a" in process.stderr


@pytest.mark.parametrize("path", [VCOPY, VCOPY.with_suffix(".hip")], ids=["binary", "source"])
def test_a_gpu_that_the_tables_lack_runs_its_own_builds(path, tmp_path):
    need_program("clang-22")
    script = """
    from launchcfg import InputError, get_device, load, suggest
    from launchcfg.runtimes import hip_device

    def unlisted(target):
        raise InputError(target)

    hip_device.device_for_target = unlisted
    device = get_device("hip:0")
    try:
        suggest(load(sys.argv[2], device="gfx1100"), 5000, device=device)
    except InputError as error:
        refusal = str(error)
    answer = device.target, suggest(sys.argv[1], 5000, device=device).global_size >= 5000, refusal
    """
    machine = stand_in_hip(tmp_path, MI210)
    target, covers, refusal = machine.ask(script, path, VCOPY.with_suffix(".hipfb"))
    assert (target, covers) == (None, True)
    assert "built for gfx1100, but Stand-in GPU runs gfx90a" in refusal


def test_a_block_macro_and_register_caps_are_compiled_by_hiprtc(tmp_path):
    source = tmp_path / "capped.hip"
    text = VCOPY.with_suffix(".hip").read_text()
    source.write_text(text.replace("__global__", "__global__ __launch_bounds__(BLOCK)"))
    tuning = "--block-macro", "BLOCK", "--param", "BLOCK=64,128", "--max-registers", "none,64"
    result = swept(real_hip(tmp_path, MI300X), source, "-n", 2000, *tuning)
    assert (len(result["trials"]), result["kernel"]["max_threads"]) == (4, 128)
    assert result["best_parameters"]["BLOCK"] == 128
