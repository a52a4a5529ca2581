import os
import shutil
import subprocess
import threading

import pytest

from launchcfg import InputError, LaunchcfgWarning, kernels, load
from tests.support.containers import archive, bundle, compressed_bundle, fatbin, fatbin_entry
from tests.support.fixtures import EXAMPLES, FIXTURES
from tests.support.oracles import need_program

AMD, NVIDIA = FIXTURES / "amd", FIXTURES / "nvidia"
HSACO, CUBIN = (EXAMPLES / "vcopy.hsaco").read_bytes(), (EXAMPLES / "vcopy.cubin").read_bytes()
PLAIN_BUNDLE = (AMD / "plain.hipfb").read_bytes()

pytestmark = pytest.mark.filterwarnings("error")


def builds(source):
    return [":".join((each.target, *each.features)) for each in kernels(source)]


def test_a_bundle_lists_every_build():
    assert builds(PLAIN_BUNDLE) == ["gfx11-generic", "gfx1100", "gfx90a:xnack+", "gfx90a:xnack-"]


@pytest.mark.parametrize(
    "source",
    [
        AMD / "compressed-v2.hipfb",
        AMD / "compressed-v3.hipfb",
        compressed_bundle(PLAIN_BUNDLE, version=1, method="zlib"),
        compressed_bundle(PLAIN_BUNDLE, version=1),
        compressed_bundle(PLAIN_BUNDLE, version=2, method="zlib"),
    ],
    ids=["v2", "v3", "v1 zlib", "v1 zstd", "v2 zlib"],
)
def test_a_compressed_bundle_equals_the_plain_one_down_to_its_images(source):
    assert kernels(source) == kernels(PLAIN_BUNDLE)


@pytest.mark.parametrize("name", ["lz4.fatbin", "zstd.fatbin"])
def test_a_compressed_fatbin_equals_the_plain_one_down_to_its_images(name):
    assert builds(NVIDIA / name) == ["sm_80", "sm_86", "sm_90"]
    assert kernels(NVIDIA / name) == kernels(NVIDIA / "plain.fatbin")


@pytest.mark.parametrize("version", [1, 3])
def test_a_dumped_section_holds_several_bundles(version):
    one = compressed_bundle(PLAIN_BUNDLE, version=version)
    assert builds(one + bytes(99) + one) == builds(PLAIN_BUNDLE) * 2


@pytest.mark.parametrize(
    "name", ["amd/program", "amd/library.so", "amd/library.a", "nvidia/program", "nvidia/library.a"]
)
def test_host_files_list_both_translation_units_for_both_targets(name):
    names = sorted(each.name.replace("_ZL", "_Z") for each in kernels(FIXTURES / name))
    assert names == ["_Z4stepPf"] * 4 + ["_Z5clearIfEvPT_"] * 4 + ["vcopy"] * 2


@pytest.mark.parametrize(
    ("name", "device", "format"),
    [("amd/program", "MI210", "hsaco"), ("nvidia/program", "A100", "cubin")],
)
def test_the_image_is_the_bare_module_that_a_runtime_loads(name, device, format):
    kernel = load(FIXTURES / name, "vcopy", device=device)
    assert kernel.image.format == format
    assert load(kernel.image.read(), "vcopy") == kernel


def test_an_unlinked_hip_object_says_what_to_read_instead():
    with pytest.raises(InputError, match=r"-fgpu-rdc.*read the linked"):
        kernels(AMD / "unlinked.o")


@pytest.mark.parametrize("format", ["gnu", "bsd"])
def test_archives_with_long_names_and_other_members(format, tmp_path):
    (tmp_path / "a_damaged_member_with_a_long_name.o").write_bytes(CUBIN[:100])
    (tmp_path / "notes.txt").write_text("odd")
    (tmp_path / "another_member_with_a_long_name.o").write_bytes(HSACO)
    members = sorted(os.listdir(tmp_path))
    command = [need_program("llvm-ar-22"), f"--format={format}", "rcS", "all.a", *members]
    subprocess.run(command, cwd=tmp_path, check=True)
    with pytest.warns(LaunchcfgWarning, match=r"all\.a, a_damaged_member_with_a_long_name\.o: "):
        assert builds(tmp_path / "all.a") == ["gfx90a"]


def test_a_windows_library(tmp_path):
    (tmp_path / "k.s").write_text(f'.section .nv_fatb,"dr"\n.incbin "{NVIDIA / "zstd.fatbin"}"\n')
    compile = need_program("clang-22"), "--target=x86_64-windows-msvc", "-c", "k.s", "-o", "k.obj"
    subprocess.run(compile, cwd=tmp_path, check=True)
    subprocess.run(
        [need_program("lld-link-22"), "-dll", "-noentry", "k.obj"], cwd=tmp_path, check=True
    )
    assert kernels(tmp_path / "k.dll") == kernels(NVIDIA / "zstd.fatbin")


def spoiled(data, marker, occurrence=0):
    at = -1
    for _ in range(occurrence + 1):
        at = data.index(marker, at + 1)
    return data[:at] + b"?" * len(marker) + data[at + len(marker) :]


@pytest.mark.parametrize(
    ("name", "marker", "occurrence", "place", "remaining"),
    [
        ("amd/plain.hipfb", b"\x7fELF", 1, "gfx1100", 3),
        ("amd/plain.hipfb", b".vgpr_count", 1, "gfx1100", 3),
        ("nvidia/plain.fatbin", b"\x7fELF", 1, "sm_86", 2),
        ("nvidia/zstd.fatbin", b"\x28\xb5\x2f\xfd", 1, "sm_86", 2),
        ("amd/program", b"__CLANG_OFFLOAD", 0, "neither a fatbin nor", 4),
        ("amd/program", b"\x28\xb5\x2f\xfd", 0, "module 2", 6),
        ("nvidia/program", b"\x50\xed\x55\xba", 0, "neither a fatbin nor", 4),
        ("amd/library.a", b"__CLANG_OFFLOAD", 0, "first.o", 4),
        ("intel/fat.ar", b"CTNI", 1, "64.12", 3),
    ],
)
def test_one_damaged_entry_is_reported_and_the_rest_are_read(
    name, marker, occurrence, place, remaining
):
    data = spoiled((FIXTURES / name).read_bytes(), marker, occurrence)
    with pytest.warns(LaunchcfgWarning, match=place) as caught:
        assert len(kernels(data)) == remaining
    assert len(caught) == 1
    assert caught[0].filename == __file__


def test_a_bundle_entry_that_points_outside_costs_only_itself():
    data = bytearray(bundle([("gfx908", HSACO), ("gfx90a", HSACO)]))
    data[32:40] = b"\xff" * 8
    with pytest.warns(LaunchcfgWarning, match="gfx908: truncated or corrupt"):
        assert builds(data) == ["gfx90a"]


def test_spirv_beside_code_objects_is_not_damage():
    assert builds(bundle([("amdgcnspirv", b"code"), ("gfx90a", HSACO)])) == ["gfx90a"]


def test_a_v2_entry_is_named_and_the_rest_are_read():
    old = (AMD / "gfx906-v2.hsaco").read_bytes()
    with pytest.warns(LaunchcfgWarning, match="gfx906: AMD code object v2"):
        assert builds(bundle([("gfx906", old), ("gfx90a", HSACO)])) == ["gfx90a"]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (fatbin([fatbin_entry(CUBIN, 80)]), "listed as a cubin for sm_80, which it is not"),
        (fatbin([fatbin_entry(b"ir", 90, kind=8)]), "LTO IR"),
        (bundle([("gfx90a", b"BC\xc0\xde")]), "LLVM bitcode"),
        (bundle([("amdgcnspirv", b"code")]), "only amdgcnspirv"),
        (archive([("notes.txt", b"text")]), "no compiled GPU kernel"),
    ],
)
def test_a_container_with_nothing_to_read_says_why(data, cause):
    with pytest.raises(InputError, match=cause):
        kernels(data)


def test_a_folder_gives_its_binaries_once_and_passes_over_the_rest(tmp_path):
    (tmp_path / "nested").mkdir()
    (tmp_path / "nested" / "kernel.dat").write_bytes(HSACO)
    (tmp_path / "a.cubin").write_bytes(CUBIN)
    (tmp_path / "link.cubin").symlink_to("a.cubin")
    (tmp_path / "loop").symlink_to(".")
    (tmp_path / "dangling").symlink_to("nowhere")
    (tmp_path / "empty").touch()
    os.mkfifo(tmp_path / "pipe")
    for other in (NVIDIA / "vcopy.ptx", EXAMPLES / "vcopy.cu", shutil.which("sh")):
        shutil.copy(other, tmp_path)
    assert builds(tmp_path) == ["sm_90", "gfx90a"]
    assert load(tmp_path).targets == ("sm_90", "gfx90a")


def test_a_damaged_file_in_a_folder_is_reported(tmp_path):
    (tmp_path / "good.hsaco").write_bytes(HSACO)
    (tmp_path / "short.cubin").write_bytes(CUBIN[:500])
    (tmp_path / "zeros.hsaco").write_bytes(bytes(500))
    with pytest.warns(LaunchcfgWarning) as caught:
        assert builds(tmp_path) == ["gfx90a"]
    assert ["short.cubin" in str(caught[0].message), "zeros" in str(caught[1].message)] == [
        True
    ] * 2


def test_a_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    writer = threading.Thread(target=(tmp_path / "pipe").write_bytes, args=(PLAIN_BUNDLE,))
    writer.start()
    assert kernels(tmp_path / "pipe") == kernels(PLAIN_BUNDLE)
    writer.join()


@pytest.mark.parametrize("read", [kernels, load])
def test_damage_to_the_only_build_for_a_device_is_the_error(read):
    data = spoiled((NVIDIA / "plain.fatbin").read_bytes(), b"\x7fELF")
    with pytest.raises(InputError, match="sm_80: not an ELF file"):
        read(data, device="A100")
