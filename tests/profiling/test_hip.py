"""A real HIP program on AMD's real runtime. The HSA stand-in below it invents the times."""

from tests.support.amd import MI210, ROCM, real_hip
from tests.support.profiling import PROGRAMS, built, command, line_of


def test_a_program_is_traced_replayed_and_changed(tmp_path):
    machine = real_hip(tmp_path, MI210)
    flags = "-x", "hip", "-nogpuinc", "-nogpulib", "--offload-arch=gfx90a", "-O2", "-gdwarf-4"
    compiled = built("vcopy.o", "clang++-22", *flags, "-fPIC", "-c", PROGRAMS / "vcopy.hip")
    linking = f"-L{ROCM}/lib", f"-Wl,-rpath,{ROCM}/lib,--allow-shlib-undefined", "-lamdhip64"
    program, folder = built("vcopy", "cc", compiled, *linking), tmp_path / "profile"

    outcome = command(
        "profile", "--json", "--confirm", "-o", folder, program, **machine.environment
    )
    assert outcome.status == 0, outcome.err
    (launch,) = outcome.document["launches"]
    assert [launch[name] for name in ("kernel", "count", "threads", "blocks")] == [
        "vcopy",
        3,
        1024,
        64,
    ]
    assert launch["source_line"].endswith(line_of(PROGRAMS / "vcopy.hip", "line of vcopy"))
    assert (round(launch["total_us"]), launch["occupancy"]) == (3 * 160, 1)
    assert (launch["best"]["threads"], launch["best"]["blocks"]) == (128, 512)
    savings = [outcome.document[f"{kind}_saving_us"] for kind in ("predicted", "measured")]
    assert list(map(round, savings)) == [3 * 60] * 2
    copies = outcome.document["copies"]
    assert (copies["to_device_bytes"], copies["to_host_bytes"]) == (4 << 16, 4 << 16)
    assert outcome.document["device"]["target"] == "gfx90a"

    before = len(machine.launches())
    assert command("run", folder, "--", program, **machine.environment) == (0, "right\n", "")
    assert [(each.threads, each.blocks) for each in machine.launches()[before:]] == [(128, 512)] * 3
