import re
import subprocess

import pytest

from launchcfg import InputError, kernels, load
from launchcfg.binaries.machine_code import machine_code
from tests.support.fixtures import FIXTURES
from tests.support.oracles import need_program

NVIDIA = FIXTURES / "nvidia"
CUBINS = {
    "sm_75-abi7.cubin": "sm_75",
    "sm_90a-abi7.cubin": "sm_90a",
    "sm_90.cubin": "sm_90",
    "sm_100f.cubin": "sm_100f",
}

every_cubin = pytest.mark.parametrize("path", [NVIDIA / name for name in CUBINS], ids=list(CUBINS))


def layout(kernel):
    return [(each.offset_bytes, each.size_bytes) for each in kernel.parameters]


@every_cubin
def test_the_figures_are_those_of_the_source(path):
    found = {kernel.name: kernel for kernel in kernels(path)}
    assert {(each.target, each.wave_size) for each in found.values()} == {(CUBINS[path.name], 32)}
    assert (found["tile"].shared_bytes, found["tile"].barriers) == (4000, 1)
    assert (found["bounded"].shared_bytes, found["bounded"].barriers) == (0, 0)
    assert (found["bounded"].max_threads, found["tile"].max_threads) == (192, None)
    assert found["named_barrier"].barriers == 6
    assert (found["stack"].scratch_bytes, found["stack"].spill_bytes) == (400, None)
    assert (found["tile"].scratch_bytes, found["tile"].spill_bytes) == (0, 0)
    assert layout(found["mixed"]) == [(0, 1), (8, 8), (16, 24), (40, 2)]
    assert found["named_barrier"].parameters == ()
    assert found["tile"].image.read() == path.read_bytes()


def test_clusters_and_required_blocks():
    clustered, fixed = (
        load(NVIDIA / "sm_100f.cubin", name) for name in ("clustered", "fixed_block")
    )
    assert (clustered.cluster, clustered.required_threads) == ((2, 2, 1), None)
    assert (fixed.cluster, fixed.required_threads) == ((2, 1, 1), (64, 2, 1))
    assert (clustered.grid_counts_clusters, fixed.grid_counts_clusters) == (False, True)


def test_a_parameter_list_over_4_kib():
    assert layout(load(NVIDIA / "sm_100f.cubin", "large")) == [(0, 8), (8, 5000)]


@pytest.mark.parametrize(("name", "pointer"), [("sm_100f.cubin", "buffer"), ("sm_90.cubin", None)])
def test_eight_bytes_are_a_buffer_only_where_the_cubin_says_so(name, pointer):
    kinds = [each.kind for each in load(NVIDIA / name, "mixed").parameters]
    assert kinds == ["value", pointer, "value", "value"]


def test_unlinked_figures_are_marked_as_not_final():
    step, clear = (load(NVIDIA / "unlinked.o", name) for name in ("step", "clear"))
    assert (step.shared_bytes, step.barriers, step.scratch_bytes) == (256, 1, None)
    assert clear.barriers is None
    assert "Not final" in step.notes[0]


def test_a_newer_abi_is_refused_and_not_guessed_at():
    data = bytearray((NVIDIA / "sm_90.cubin").read_bytes())
    data[8] = 9
    with pytest.raises(InputError, match="ELF ABI 9"):
        kernels(data)


@every_cubin
def test_machine_code_is_what_cuobjdump_dumps(path):
    listing = subprocess.check_output([need_program("cuobjdump"), "-elf", path], text=True)
    size = re.search(r"^ *\w+ +\w+ +(\w+) .* \.text\.tile$", listing, re.MULTILINE)[1]
    offset = re.search(r"^ *\w+ +(\w+) .* \.text\.tile$", listing, re.MULTILINE)[1]
    assert machine_code(load(path, "tile")) == path.read_bytes()[int(offset, 16) :][: int(size, 16)]


@pytest.mark.parametrize("target", ["sm_86", "sm_90a", "sm_120"])
def test_agrees_with_ptxas(target, tmp_path):
    # With dynamic shared memory anywhere in a module, every kernel's section gains the 1 KiB.
    source = tmp_path / "kernels.cu"
    source.write_text(
        (FIXTURES / "sources" / "resources.cu").read_text()
        + "__global__ void dynamic(int* out) { extern __shared__ int s[]; *out = s[*out]; }"
    )
    command = [need_program("nvcc"), "-cubin", f"-arch={target}", "-Xptxas=-v", source.name]
    log = subprocess.check_output(command, cwd=tmp_path, stderr=subprocess.STDOUT, text=True)
    rows = re.findall(
        r"entry function '(\w+)' for '(\w+)'.*?(\d+) bytes stack frame.*?"
        r"Used (\d+) registers, used (\d+) barriers(?:, (\d+) bytes smem)?",
        log,
        re.DOTALL,
    )
    assert len(rows) >= 10
    assert {(name, built, *(int(each or 0) for each in rest)) for name, built, *rest in rows} == {
        (
            each.name,
            each.target,
            each.scratch_bytes,
            each.registers,
            each.barriers,
            each.shared_bytes,
        )
        for each in kernels(tmp_path / "kernels.cubin")
    }


def test_a_linked_rdc_program_gives_its_final_figures(tmp_path):
    (tmp_path / "program.cu").write_text("""
        __device__ __noinline__ void helper(float* data) {
            __shared__ float staged[500];
            staged[threadIdx.x] = *data;
            __syncthreads();
            *data = staged[7];
        }
        __global__ void caller(float* data) { helper(data); }
        int main() { caller<<<1, 1>>>(0); }
    """)
    nvcc = need_program("nvcc"), "-arch=sm_90"
    subprocess.run([*nvcc, "-dc", "program.cu"], cwd=tmp_path, check=True)
    subprocess.run([*nvcc, "-dlink", "-cudadevrt=none", "program.o"], cwd=tmp_path, check=True)
    link = "ld", "-r", "program.o", "a_dlink.o", "-o", "linked.o"
    subprocess.run(link, cwd=tmp_path, check=True)
    (unlinked,), (linked,) = kernels(tmp_path / "program.o"), kernels(tmp_path / "linked.o")
    assert (unlinked.shared_bytes, bool(unlinked.notes)) == (0, True)
    assert (linked.shared_bytes, linked.barriers, linked.notes) == (2000, 1, ())
