"""The HIP runtime through the real hip-python, on AMD's libamdhip64 and on a stand-in for it."""

import shutil
from pathlib import Path

import pytest

from tests.support.amd import MI210, MI300X, RX_7900_XTX, real_hip, stand_in_hip
from tests.support.oracles import ROOT, need_module, need_program

VCOPY = ROOT / "examples" / "vcopy.hsaco"
AMD_FIXTURES = ROOT / "tests" / "fixtures" / "amd"

both = pytest.mark.parametrize("machine_with", [real_hip, stand_in_hip])

LIST = """
    from launchcfg.runtimes.attached import attached_devices
    found, missing = attached_devices(["hip"])
    answer = missing.get("hip") or [
        [each.address, each.target, each.units, *each.features] for each in found
    ]
"""

SESSION = """
    import struct
    from dataclasses import replace
    from launchcfg import load
    from launchcfg.runtimes import hip
    from launchcfg.runtimes.protocol import Call, DriverError, LaunchRefusedError

    kernel = load(sys.argv[1], device="hip:1")
    session = hip.open_session(1)
    whole, spare = session.allocate(8192), session.allocate(4096)
    source, target = whole.part(0, 4096), whole.part(4096, 4096)
    call = Call(
        function=session.load(kernel, kernel.image),
        threads=(128, 1, 1),
        blocks=(8, 1, 1),
        shared_bytes=512,
        arguments=(source, target, struct.pack("i", 1000)),
    )
"""


@both
def test_devices_and_visibility(machine_with, tmp_path):
    machine = machine_with(tmp_path, MI210, RX_7900_XTX)
    assert machine.ask(LIST) == [
        ["hip:0", "gfx90a", 104, "sramecc+", "xnack-"],
        ["hip:1", "gfx1100", 96],
    ]
    assert machine.ask(LIST, HIP_VISIBLE_DEVICES="1") == [["hip:0", "gfx1100", 96]]
    assert "HIP_VISIBLE_DEVICES" in machine.ask(LIST, HIP_VISIBLE_DEVICES="-1")


def test_rdna_units_are_cus_whichever_way_hip_counts(tmp_path):
    machine = real_hip(tmp_path, RX_7900_XTX)
    assert machine.ask(LIST, GPU_ENABLE_WGP_MODE="0") == [["hip:0", "gfx1100", 96]]


def test_a_gpu_newer_than_the_tables_is_listed_without_a_model(tmp_path):
    assert stand_in_hip(tmp_path, "gfx9999 7").ask(LIST) == [["hip:0", None, 7]]


def test_a_missing_runtime_or_binding_says_what_to_install(tmp_path):
    machine = stand_in_hip(tmp_path)
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / "libamdhip64.so").write_text("not a library")
    reason = machine.ask(LIST, ROCM_PATH=str(tmp_path))
    assert f"({tmp_path}/lib/libamdhip64.so: file too short): install ROCm" in reason
    assert "launchcfg[hip]" in machine.ask('\n    sys.modules["hip"] = None' + LIST)


def test_an_old_binding_is_refused_with_the_remedy(tmp_path):
    (tmp_path / "hip").mkdir()
    (tmp_path / "hip" / "__init__.py").touch()
    (tmp_path / "hip" / "hip.py").touch()
    assert "pip install --upgrade hip-python" in stand_in_hip(tmp_path, MI210).ask(LIST)


def bundled_runtime(machine):
    """A second copy of the runtime, where PyTorch's wheels have theirs."""
    folder = machine.folder / "torch" / "lib"
    folder.mkdir(parents=True)
    (folder.parent / "__init__.py").touch()
    return shutil.copy(Path(machine.environment["ROCM_PATH"], "lib", "libamdhip64.so"), folder)


def test_the_runtime_that_a_framework_bundles_is_the_one_used(tmp_path):
    script = """
    import ctypes
    import numpy as np
    from launchcfg import sweep

    own = ctypes.CDLL(sys.argv[1])
    address = ctypes.c_void_p()
    assert not own.hipMalloc(ctypes.byref(address), 400) and not own.hipMemset(address, 1, 400)

    class Tensor:
        __cuda_array_interface__ = dict(shape=(100,), typestr="<f4", data=(address.value, False))

    expected = np.ones(400, "u1").view("f4")
    found = sweep(sys.argv[2], 100, args=[Tensor(), "f32[n]", 100], check={1: expected}, threads=64)
    mapped = {line.split()[-1] for line in open("/proc/self/maps") if "libamdhip64" in line}
    answer = found.trials[0].status, list(mapped)
    """
    machine = stand_in_hip(tmp_path, MI210)
    bundled = bundled_runtime(machine)
    assert machine.ask(script, bundled, VCOPY) == ["ok", [bundled]]


@pytest.mark.skipif(Path("/opt/rocm").exists(), reason="ROCm's own runtime comes first")
def test_with_no_rocm_the_runtime_in_pytorchs_wheel_serves(tmp_path):
    machine = stand_in_hip(tmp_path, RX_7900_XTX)
    bundled_runtime(machine)
    assert machine.ask(LIST, ROCM_PATH="") == [["hip:0", "gfx1100", 96]]


def test_the_property_offsets_are_the_bindings():
    import ctypes

    from launchcfg.runtimes.hip_device import (
        PROPERTIES_BYTES,
        cache_bounds,
        device_from_properties,
    )

    properties = need_module("hip").hip.hipDeviceProp_t()
    assert properties.c_sizeof() == PROPERTIES_BYTES
    words = (ctypes.c_int * (PROPERTIES_BYTES // 4)).from_address(int(properties))
    words[:] = range(1, len(words) + 1)
    ctypes.memmove(int(properties) + 1160, b"gfx90z\0", 7)
    assert properties.gcnArchName == "gfx90z"

    device = device_from_properties(bytes(words), 0)
    limits = device.architecture
    assert device.units == properties.multiProcessorCount
    assert device.memory_bytes == properties.totalGlobalMem
    assert limits.wave_size == properties.warpSize
    assert limits.max_threads == properties.maxThreadsPerBlock
    assert limits.max_shared_bytes == properties.sharedMemPerBlock
    assert list(limits.max_block) == properties.maxThreadsDim
    assert list(limits.max_grid) == properties.maxGridSize
    assert set(cache_bounds(bytes(words))) == {properties.l2CacheSize}


@both
@pytest.mark.parametrize("gpu", [MI210, RX_7900_XTX])
def test_a_session_copies_launches_and_times(machine_with, gpu, tmp_path):
    machine = machine_with(tmp_path, MI300X, gpu)
    script = """
    sys.modules[type(session).__module__]._HOLD_LIMIT_SECONDS = 60  # The machine may be busy.
    data = bytes(range(256)) * 16
    session.write(spare, memoryview(data))
    session.copy(source, spare)
    session.clear(target)
    session.run(call, lambda: None)
    batch_us = session.time(session.prepare([call] * 5), lambda: session.clear(target))
    read, peeked = bytearray(4096), bytearray(4096)
    session.read(target, memoryview(read))
    session.close()
    device_after = hip.driver().hipGetDevice()[1]

    with hip.device_set_to(1):
        array = hip.checked(hip.driver().hipMalloc, 4096)
        hip.checked(hip.driver().hipMemset, array, 7, 4096)
    hip.read_memory(int(array), memoryview(peeked))
    answer = whole.allocation, batch_us, read == data[:4000] + bytes(96), set(peeked) == {7}, (
        device_after + hip.driver().hipGetDevice()[1])
    """
    address, batch_us, copied, peeked, device_after = machine.ask(
        SESSION + script, VCOPY.with_suffix(".hipfb")
    )
    assert (copied, peeked, device_after) == (True, True, 0)
    assert batch_us == pytest.approx(500, abs=0.1)
    assert set(machine.launches()) == {(gpu.split()[0], 128, 8, 512, address, address + 4096, 1000)}


def test_a_batch_that_fills_the_queue_does_not_deadlock(tmp_path):
    script = """
    answer = session.time(session.prepare([call] * 2000), lambda: None) / 2000
    """
    assert 100 < stand_in_hip(tmp_path, MI300X, MI210).ask(SESSION + script, VCOPY) < 107.1


@both
def test_what_hip_refuses(machine_with, tmp_path):
    need_program("clang-22")
    bounded = tmp_path / "bounded.hip"
    content = VCOPY.with_suffix(".hip").read_text()
    bounded.write_text(content.replace("void vcopy", "void __launch_bounds__(256) vcopy"))
    script = """
    def outcome(kind, action, *arguments):
        try:
            action(*arguments)
        except kind as error:
            return re.search("hipError[A-Za-z]+", str(error))[0]

    import re
    changes = {
        "above the bound": dict(threads=(512, 1, 1)),
        "above 1024": dict(threads=(64, 32, 1)),
        "too much shared": dict(shared_bytes=65537),
        "no blocks": dict(blocks=(0, 1, 1)),
        "2^32 threads": dict(blocks=(2**25, 1, 1)),
        "at the limits": dict(threads=(256, 1, 1), shared_bytes=65536),
    }
    answer = {
        name: outcome(LaunchRefusedError, session.run, replace(call, **change), lambda: None)
        for name, change in changes.items()
    }
    other = load(sys.argv[2], device="gfx1100")
    answer["other GPU"] = outcome(DriverError, session.load, other, other.image)
    renamed = replace(kernel, name="copy")
    answer["other name"] = outcome(DriverError, session.load, renamed, kernel.image)
    answer["too large"] = outcome(DriverError, session.allocate, 2**40)
    """
    machine = machine_with(tmp_path, MI300X, MI210)
    assert machine.ask(SESSION + script, bounded, VCOPY.with_suffix(".hipfb")) == {
        "above the bound": "hipErrorLaunchFailure",
        "above 1024": "hipErrorInvalidValue",
        "too much shared": "hipErrorInvalidValue",
        "no blocks": "hipErrorInvalidConfiguration",
        "2^32 threads": "hipErrorInvalidConfiguration",
        "at the limits": None,
        "other GPU": "hipErrorNoBinaryForGpu",
        "other name": "hipErrorNotFound",
        "too large": "hipErrorOutOfMemory",
    }


def test_amds_runtime_loads_our_images_and_agrees_on_their_resources(tmp_path):
    script = """
    from launchcfg import kernels
    from launchcfg.runtimes import hip

    api = hip.driver()
    answer = []
    for index, device in enumerate(hip.list_devices()):
        session = hip.open_session(index)
        for kernel in (each for path in sys.argv[1:] for each in kernels(path)):
            if kernel.target == device.target and set(kernel.features) <= set(device.features):
                function = session.load(kernel, kernel.image)
                theirs = [
                    hip.checked(api.hipFuncGetAttribute, each, function)
                    for name in ("NUM_REGS", "SHARED_SIZE_BYTES", "MAX_THREADS_PER_BLOCK")
                    for each in [api.hipFunction_attribute["HIP_FUNC_ATTRIBUTE_" + name]]
                ]
                answer.append([kernel.target, theirs, [
                    kernel.registers, kernel.shared_bytes, kernel.max_threads]])
        session.close()
    """
    files = [VCOPY, VCOPY.with_suffix(".hipfb")]
    files += (path for path in AMD_FIXTURES.iterdir() if path.stem not in ("gfx906-v2", "unlinked"))
    rows = real_hip(tmp_path, MI210, RX_7900_XTX, "gfx1030 72").ask(script, *files)
    assert {target for target, _, _ in rows} == {"gfx90a", "gfx1030", "gfx1100"}
    assert [theirs for _, theirs, _ in rows] == [ours for _, _, ours in rows]
