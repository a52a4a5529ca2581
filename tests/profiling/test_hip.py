"""A real HIP program on AMD's real runtime. The HSA stand-in below it invents the times."""

from tests.support.amd import MI210, ROCM, real_hip
from tests.support.fixtures import EXAMPLES
from tests.support.profiling import PROGRAMS, built, command, line_of


def test_a_program_is_traced_replayed_and_changed(tmp_path):
    machine = real_hip(tmp_path, MI210)
    flags = "-x", "hip", "-nogpuinc", "-nogpulib", "--offload-arch=gfx90a", "-O2", "-gdwarf-4"
    compiled = built("vcopy.o", "clang++-22", *flags, "-fPIC", "-c", PROGRAMS / "vcopy.hip")
    linking = f"-L{ROCM}/lib", f"-Wl,-rpath,{ROCM}/lib,--allow-shlib-undefined", "-lamdhip64"
    program = built("vcopy", "cc", compiled, *linking), EXAMPLES / "vcopy.hsaco"
    words = "profile", "--json", "--confirm", "-o", tmp_path / "profile", *program

    outcome = command(*words, **machine.environment)
    assert outcome.status == 0, outcome.err
    launches = outcome.document["launches"]
    found = [(e["count"], e["threads"], e["blocks"], round(e["total_us"])) for e in launches]
    assert found == [(3, 1024, 64, 3 * 160), (1, 512, 128, 140)]
    assert launches[0]["source_line"].endswith(line_of(PROGRAMS / "vcopy.hip", "line of vcopy"))
    assert [(each["best"]["threads"], each["occupancy"]) for each in launches] == [(128, 1)] * 2
    savings = [outcome.document[f"{kind}_saving_us"] for kind in ("predicted", "measured")]
    assert list(map(round, savings)) == [3 * 60 + 40] * 2
    copies = outcome.document["copies"]
    assert (copies["to_device_bytes"], copies["to_host_bytes"]) == (4 << 16, 4 << 16)
    assert outcome.document["device"]["target"] == "gfx90a"

    before = len(machine.launches())
    applied = command("run", tmp_path / "profile", "--", *program, **machine.environment)
    assert applied == (0, "right\n", "")
    assert [(each.threads, each.blocks) for each in machine.launches()[before:]] == [(128, 512)] * 4
