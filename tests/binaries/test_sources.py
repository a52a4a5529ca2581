import codecs

import pytest

from launchcfg import InputError, PortableKernel, load
from launchcfg.binaries.reading import read_contents
from launchcfg.binaries.sources import entry_names
from tests.support.fixtures import EXAMPLES, FIXTURES
from tests.support.oracles import need_module, need_program

PTX = FIXTURES / "nvidia" / "vcopy.ptx"
TEXTS = {
    "opencl": EXAMPLES / "vcopy.cl",
    "cuda": EXAMPLES / "vcopy.cu",
    "hip": EXAMPLES / "vcopy.hip",
    "ptx": PTX,
}
SAVED_AS = {
    "clean": lambda text: text.encode(),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 BE": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "UTF-32": lambda text: text.encode("utf-32"),
    "C string": lambda text: text.encode() + b"\0",
}


def only_source(source):
    (found,) = read_contents(source).sources
    return found


@pytest.mark.parametrize("saved_as", SAVED_AS)
@pytest.mark.parametrize("language", TEXTS)
def test_text_is_told_by_content_however_it_was_saved(language, saved_as):
    text = TEXTS[language].read_text()
    source = only_source(SAVED_AS[saved_as](text))
    assert (source.language, source.content) == (language, text.encode())


def test_utf_16_with_no_mark_is_not_taken_for_source(tmp_path):
    (tmp_path / "k.cu").write_bytes(TEXTS["cuda"].read_text().encode("utf-16-le"))
    with pytest.raises(InputError, match="not a GPU binary"):
        load(tmp_path / "k.cu")


@pytest.mark.parametrize("device", ["gfx90a", "opencl:0"])
@pytest.mark.parametrize(("encoding", "size"), [("latin-1", 2), ("utf-8-sig", 3), ("utf-16", 3)])
def test_a_string_literal_keeps_its_bytes(device, encoding, size):
    need_program("clang-22")
    need_module("pyopencl")
    bound = '__attribute__((reqd_work_group_size(sizeof("\xe9"), 1, 1)))'
    text = f"{bound} kernel void k(global int* a) {{ *a = 0; }}"
    assert load(text.encode(encoding), device=device).required_threads == (size, 1, 1)


@pytest.mark.parametrize("device", ["gfx90a", "opencl:0"])
def test_a_compile_error_on_a_latin_1_line_is_shown(device):
    need_program("clang-22")
    need_module("pyopencl")
    with pytest.raises(InputError, match="nowhere"):
        load(b"#error nowhere Andr\xe9\nkernel void k() {}", device=device)


@pytest.mark.parametrize(
    ("name", "text", "language"),
    [
        ("macros.cl", "KERNEL(copy)", "opencl"),
        ("MACROS.CU", "KERNEL(copy)", "cuda"),
        ("plain.hip", "__global__ void k() {}", "hip"),
        ("ported.cu", "#include <hip/hip_runtime.h>", "hip"),
        ("both.cu", "#ifndef __CUDACC__\n#include <hip/hip_runtime.h>\n#endif", "cuda"),
        ("vcopy.cpp", TEXTS["hip"].read_text(), "hip"),
        ("k.txt", "/* not __global__ */ kernel void k(global int* a) {}", "opencl"),
        ("misnamed.cu", PTX.read_text(), "ptx"),
    ],
)
def test_the_language(name, text, language, tmp_path):
    (tmp_path / name).write_text(text)
    source = only_source(tmp_path / name)
    assert (source.language, source.path) == (language, str(tmp_path / name))


def test_a_binary_is_never_told_by_its_extension(tmp_path):
    (tmp_path / "k.cu").write_bytes((EXAMPLES / "vcopy.hsaco").read_bytes())
    assert load(tmp_path / "k.cu").target == "gfx90a"


def test_ptx_names_its_target_and_the_kernels_that_it_defines():
    extra = b"// .entry commented() {}\n.extern .entry declared(.param .u32 a);\n"
    source = only_source(PTX.read_bytes() + extra)
    assert (source.target, entry_names(source)) == ("sm_80", ["vcopy"])


def test_spirv_names_its_kernels():
    kernel = load(FIXTURES / "intel" / "vcopy.spv")
    assert (kernel.name, kernel.sources[0].language) == ("vcopy", "spirv")


def test_a_folder_of_ptx(tmp_path):
    for name in ("vcopy", "other"):
        (tmp_path / f"{name}.ptx").write_text(PTX.read_text().replace("vcopy", name))
    assert [each.path for each in load(tmp_path, "other").sources] == [str(tmp_path / "other.ptx")]


@pytest.mark.parametrize("language", TEXTS)
def test_nothing_is_compiled_until_a_device_is_known(language, monkeypatch):
    monkeypatch.setattr("launchcfg.loading.from_source.build_kernels", pytest.fail)
    kernel = load(TEXTS[language], "vcopy")
    assert isinstance(kernel, PortableKernel) and kernel.builds == ()


def test_a_wrong_name_in_ptx_is_caught_before_compiling():
    with pytest.raises(InputError, match=r"Did you mean vcopy\?"):
        load(PTX, "vcpy")
