import json
import os
import subprocess
import sys
from dataclasses import replace

import pytest

from launchcfg import InputError, kernels, load
from launchcfg.binaries.machine_code import machine_code
from launchcfg.binaries.plain_yaml import parse_plain_yaml
from launchcfg.model.kernel import Parameter
from tests.support.containers import renamed
from tests.support.fixtures import EXAMPLES, FIXTURES
from tests.support.oracles import missing, need_module, need_program

INTEL = FIXTURES / "intel"
TARGETS = {
    "gen9.bin": "gen9",
    "gen9.zebin": "gen9",
    "ocloc26-mtl.zebin": "xe-lpg",
    "ocloc26-pvc.zebin": "xe-hpc",
    "ocloc26-ptl.zebin": "xe3-lpg",
}


def by_name(path):
    return {kernel.name: kernel for kernel in kernels(path)}


def figures(path):
    return {name: replace(kernel, image=None) for name, kernel in by_name(path).items()}


@pytest.mark.parametrize("name", TARGETS)
def test_the_figures_are_those_of_the_source(name):
    found = by_name(INTEL / name)
    assert len(found) == 8
    assert {kernel.target for kernel in found.values()} == {TARGETS[name]}
    assert (found["vadd"].shared_bytes, found["vadd"].barriers) == (0, 0)
    assert (found["vadd"].scratch_bytes, found["vadd"].spill_bytes) == (0, 0)
    assert (found["slm_static"].shared_bytes, found["slm_static"].barriers) == (5024, 1)
    assert (found["bar_only"].shared_bytes, found["bar_only"].barriers) == (0, 1)
    assert (found["reqd"].required_threads, found["reqd"].wave_size) == ((16, 4, 1), 16)
    assert (found["spill"].required_threads, found["spill"].wave_size) == (None, 32)
    assert [each.kind for each in found["slm_dyn"].parameters] == ["buffer", "shared"]
    assert found["y"].parameters == (
        Parameter(name="a", kind="buffer", type_name="int*", size_bytes=8),
        Parameter(name="v", kind="value", type_name="float4", size_bytes=16),
        Parameter(name="c", kind="buffer", type_name="int*", size_bytes=8),
    )


def test_scratch_is_per_thread_and_spills_are_known_only_from_newer_compilers():
    new, old = by_name(INTEL / "ocloc26-mtl.zebin"), by_name(INTEL / "gen9.zebin")
    assert (new["priv"].scratch_bytes, new["priv"].spill_bytes) == (600 * 4, 0)
    assert 0 < new["spill"].spill_bytes <= new["spill"].scratch_bytes
    assert (old["priv"].scratch_bytes, old["priv"].spill_bytes) == (4096, None)


def test_xe3_allocates_registers_in_steps():
    found = by_name(INTEL / "ocloc26-ptl.zebin")
    assert [found[name].registers for name in ("vadd", "priv", "spill")] == [64, 96, 256]


def test_both_formats_hold_the_same_kernels():
    assert figures(INTEL / "gen9.bin") == figures(INTEL / "gen9.zebin")
    tokens, zebin = (
        machine_code(load(INTEL / each, "vadd")) for each in ("gen9.bin", "gen9.zebin")
    )
    assert len(tokens) > 100 and zebin.startswith(tokens)


@pytest.mark.parametrize(
    ("name", "targets"),
    [
        ("fat.ar", ("gen9", "xe-lp", "xe-hpg", "xe-hpc")),
        ("ocloc26-fat.ar", ("xe-lp", "xe-hpg", "xe2-hpg")),
    ],
)
def test_a_fat_archive_serves_each_device(name, targets):
    kernel = load(INTEL / name, "vcopy" if name == "fat.ar" else "vadd")
    assert kernel.targets == targets
    assert kernel.for_device("Arc A770").target == "xe-hpg"


def test_bare_patch_tokens():
    kernel = load(INTEL / "xe-hpg.gen")
    assert (kernel.name, kernel.target, kernel.image.format) == ("vcopy", "xe-hpg", "patch_tokens")


@pytest.mark.parametrize("name", ["on", "no", "12", "null"])
def test_a_name_that_yaml_would_convert_stays_text(name):
    data = renamed((EXAMPLES / "vcopy.zebin").read_bytes(), b" vcopy\n", f" {name:5}\n".encode())
    assert load(data).name == name


@pytest.mark.parametrize("text", [b"[" * 200_000, b"a: &x [1]\nb: *x", b"a: [", b"", b"[1]: 2"])
def test_yaml_that_no_compiler_writes_is_refused(text):
    with pytest.raises(InputError, match="corrupt"):
        parse_plain_yaml(text, ".ze_info")


def ocloc(folder, source, device, form, *options):
    (folder / "k.cl").write_text(source)
    command = [need_program("ocloc"), "compile", "-q", "-file", "k.cl", "-device", device]
    command += ["--format", form, "-output", form, "-output_no_suffix", "-out_dir", ".", *options]
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return folder / form


@pytest.mark.parametrize(
    ("device", "target", "registers"), [("icllp", "gen11", 128), ("pvc", "xe-hpc", 256)]
)
def test_both_formats_agree_on_other_families(device, target, registers, tmp_path):
    source = """
        typedef struct { float x; long y; } Pair;
        __kernel void private_array(__global int* a, int unused, Pair pair) {
            volatile int kept[2000];
            kept[a[0]] = pair.x;
            a[get_global_id(0)] = kept[a[1]];
        }
        __kernel void no_arguments() {}"""
    large = "-options", "-cl-intel-256-GRF-per-thread"
    zebin, tokens = (
        figures(ocloc(tmp_path, source, device, form, *large)) for form in ("zebin", "patchtokens")
    )
    assert zebin == tokens
    kernel = zebin["private_array"]
    assert (kernel.target, kernel.registers) == (target, registers)
    assert 8000 <= kernel.scratch_bytes <= 8192
    assert [(each.kind, each.size_bytes) for each in kernel.parameters] == [
        ("buffer", 8),
        ("value", 4),
        ("value", 16),
    ]


@pytest.mark.filterwarnings("error")
def test_a_fat_archives_spirv_serves_only_the_devices_that_it_has_no_build_for(tmp_path):
    command = [need_program("ocloc"), "compile", "-q", "-spirv_input", "-file", INTEL / "vcopy.spv"]
    subprocess.run([*command, "-device", "cfl,tgllp"], cwd=tmp_path, check=True)
    path = tmp_path / "vcopy.ar"
    assert [each.target for each in kernels(path)] == ["gen9", "xe-lp"]
    assert [each.target for each in kernels(path, device="UHD 630")] == ["gen9"]
    assert [each.target for each in kernels(path, device="Arc A770")] == ["xe-hpg"]


ASK_THE_DRIVER = """
import json, sys
import pyopencl as cl
device, = [d for p in cl.get_platforms() if "Intel" in p.name for d in p.get_devices()]
info, answers = cl.kernel_work_group_info, {}
for path in sys.argv[1:]:
    program = cl.Program(cl.Context([device]), [device], [open(path, "rb").read()]).build()
    answers[path] = {
        kernel.function_name: [
            kernel.get_work_group_info(info.LOCAL_MEM_SIZE, device),
            kernel.get_work_group_info(info.PREFERRED_WORK_GROUP_SIZE_MULTIPLE, device),
            kernel.get_work_group_info(info.COMPILE_WORK_GROUP_SIZE, device),
            kernel.num_args,
        ]
        for kernel in program.all_kernels()
    }
print(json.dumps(answers))
"""


def test_agrees_with_intels_driver_on_the_same_bytes(tmp_path):
    need_module("pyopencl")
    if not os.path.exists("/etc/OpenCL/vendors/intel.icd"):
        missing("intel-opencl-icd")
    # The driver's published keys for running with no GPU. Receiver 1 writes to a local file.
    simulated = {
        "NEOReadDebugKeys": "1",
        "SetCommandStreamReceiver": "1",
        "ProductFamilyOverride": "cfl",
        "HardwareInfoOverride": "1x3x8",
        "ForceDeviceId": "9bc4",
    }
    command = [sys.executable, "-c", ASK_THE_DRIVER, INTEL / "gen9.bin", INTEL / "gen9.zebin"]
    output = subprocess.check_output(command, cwd=tmp_path, env=os.environ | simulated, text=True)
    answers = json.loads(output.splitlines()[-1])
    assert len(answers) == 2
    for path, expected in answers.items():
        assert expected == {
            each.name: [
                each.shared_bytes,
                each.wave_size,
                list(each.required_threads or (0, 0, 0)),
                len(each.parameters),
            ]
            for each in kernels(path)
        }
