"""The OpenCL runtime on Intel's real driver, which simulates a GPU by writing commands to a file.

Kernels do not execute there, and every duration is zero.
"""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support.machine import Machine
from tests.support.oracles import ROOT, need_module, need_path, need_program

EXAMPLES = ROOT / "examples"
FIXTURES = ROOT / "tests" / "fixtures"
SPIRV = FIXTURES / "intel" / "vcopy.spv"

# The driver's family, slices x Xe-cores x EUs and PCI id; then our target, units and block limit.
GPUS = {
    "UHD 630": (("cfl", "1x3x8", "9bc4"), ("gen9", 3, 256)),
    "Arc A770": (("acm-g10", "8x4x16", "56a0"), ("xe-hpg", 32, 1024)),
}
OTHER_CHIPS = {"Iris Xe MAX": (("dg1", "1x6x16", "4905"), ("xe-lp", 6, 512))}


@pytest.fixture(params=GPUS)
def gpu(request):
    return request.param


@pytest.fixture
def machine(gpu, tmp_path):
    need_module("pyopencl")
    need_path(Path("/etc/OpenCL/vendors/intel.icd"))
    family, topology, pci_id = {**GPUS, **OTHER_CHIPS}[gpu][0]
    settings = {
        "NEOReadDebugKeys": "1",
        # Only this mode stays on the machine: 2 and 4 connect to a simulation server.
        "SetCommandStreamReceiver": "1",
        "ProductFamilyOverride": family,
        "HardwareInfoOverride": topology,
        "ForceDeviceId": pci_id,
    }
    return Machine(tmp_path, {**os.environ, **settings})


def test_the_driver_agrees_with_the_tables_and_the_reader(gpu, machine):
    script = """
    import ctypes
    import pyopencl as cl
    from launchcfg import get_device, kernels
    from launchcfg.runtimes.opencl_devices import native_devices

    def scratch_per_wave(loaded):
        size = ctypes.c_uint64()
        handles = ctypes.c_void_p(loaded.int_ptr), ctypes.c_void_p(native.int_ptr)
        query = ctypes.CDLL(cl._cl.__file__).clGetKernelWorkGroupInfo
        assert query(*handles, 0x4109, ctypes.c_size_t(8), ctypes.byref(size), None) == 0
        return size.value

    device, native = get_device("opencl:0"), native_devices()[0]
    context = cl.Context([native])
    ours, theirs = {}, {}
    for kernel in kernels(sys.argv[1], device=device):
        program = cl.Program(context, [native], [kernel.image.read()]).build()
        assert program.binaries == [kernel.image.read()], "the driver rebuilt it"
        loaded = cl.Kernel(program, kernel.name)
        info = cl.kernel_work_group_info
        widest = cl.kernel_sub_group_info.MAX_SUB_GROUP_SIZE_FOR_NDRANGE
        theirs[kernel.name] = [
            loaded.get_sub_group_info(native, widest, [64]),
            loaded.get_work_group_info(info.LOCAL_MEM_SIZE, native),
            loaded.get_work_group_info(info.COMPILE_WORK_GROUP_SIZE, native),
            scratch_per_wave(loaded) + loaded.get_work_group_info(info.PRIVATE_MEM_SIZE, native),
            loaded.num_args,
        ]
        ours[kernel.name] = [
            kernel.wave_size,
            kernel.shared_bytes,
            kernel.required_threads or (0, 0, 0),
            kernel.scratch_bytes * kernel.wave_size,
            len(kernel.parameters),
        ]
    limits = device.architecture.max_threads, device.architecture.max_shared_bytes
    answer = (
        [device.target, device.units, *limits],
        [native.max_work_group_size, native.local_mem_size], ours, theirs)
    """
    described, limits, ours, theirs = machine.ask(script, FIXTURES / "sources" / "intel.cl")
    assert described == [*GPUS[gpu][1], 65536]
    assert described[2:] == limits
    assert len(ours) == 8
    assert ours == theirs


def test_launches_from_source_and_spirv_are_accepted(gpu, machine):
    script = """
    import struct
    from launchcfg import load, suggest
    from launchcfg.runtimes.opencl import open_session
    from launchcfg.runtimes.protocol import Call, LaunchRefusedError

    session = open_session(0)
    buffer = session.allocate(1 << 16)
    answer = []
    for path in sys.argv[2:]:
        kernel = load(path, device="opencl:0")
        function = session.load(kernel, kernel.image)
        suggested = suggest(kernel, 4096, device="opencl:0").threads
        for threads in (suggested, int(sys.argv[1]), 2 * int(sys.argv[1])):
            arguments = buffer.part(0, 16384), buffer.part(16384, 16384), struct.pack("i", 4096)
            sizes = dict(threads=(threads, 1, 1), blocks=(4096 // threads, 1, 1))
            call = Call(function=function, arguments=arguments, **sizes)
            try:
                answer.append(session.run(call, lambda: None))
            except LaunchRefusedError:
                answer.append("refused")
    """
    limit = GPUS[gpu][1][2]
    assert machine.ask(script, limit, EXAMPLES / "vcopy.cl", SPIRV) == [0, 0, "refused"] * 2


def test_zero_durations_are_refused_as_timings(gpu, machine):
    path = EXAMPLES / "vcopy.cl" if gpu == "UHD 630" else SPIRV
    process = machine.launchcfg("sweep", path, "-n", 4096, "-d", "opencl:0", "--json")
    result = json.loads(process.stdout)
    assert (process.returncode, result["best"]) == (1, None)
    assert result["trials"][-1]["threads"] == GPUS[gpu][1][2]
    for trial in result["trials"]:
        assert (trial["status"], trial["median_us"]) == ("refused", None)
        assert "duration of zero" in trial["reason"]


def test_a_gpu_that_the_tables_lack_takes_what_its_driver_built(gpu, machine):
    script = """
    import pyopencl as cl
    from launchcfg import suggest
    from launchcfg.runtimes import opencl_devices, opencl_vendors

    opencl_vendors._intel_target = lambda native: None
    context = cl.Context(opencl_devices.native_devices()[:1])
    own = cl.Program(context, open(sys.argv[1]).read()).build().vcopy
    launches = suggest(sys.argv[1], 4096, device="opencl:0"), suggest(own, 4096)
    answer = [[each.device.target, each.global_size] for each in launches]
    """
    assert machine.ask(script, EXAMPLES / "vcopy.cl") == [[None, 4096]] * 2


@pytest.mark.parametrize("gpu", OTHER_CHIPS)
def test_the_member_that_is_picked_from_an_archive_is_the_one_that_the_driver_takes(
    machine, tmp_path
):
    options = ["-device", "tgllp,dg1", "--format", "zebin", "-exclude_ir", "-output_no_suffix"]
    command = [need_program("ocloc"), "compile", "-q", "-file", EXAMPLES / "vcopy.cl", *options]
    subprocess.run([*command, "-output", "fat"], cwd=tmp_path, check=True)
    script = """
    import pyopencl as cl
    from launchcfg import kernels, load
    from launchcfg.runtimes.opencl_devices import native_devices

    def is_taken(kernel):
        native = native_devices()[0]
        try:
            cl.Program(cl.Context([native]), [native], [kernel.image.read()]).build()
        except cl.Error:
            return False
        return True

    taken = [kernel.features for kernel in kernels(sys.argv[1]) if is_taken(kernel)]
    answer = taken, [load(sys.argv[1], device="opencl:0").features]
    """
    taken, picked = machine.ask(script, next(tmp_path.glob("fat*")))
    assert taken == picked == [["12.10.0"]]
