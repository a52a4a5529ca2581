"""Values reach real compilers, and a build is compiled again only if it could differ."""

import os
from pathlib import Path

import pytest

from launchcfg import InputError, get_device
from launchcfg.compilers import build_cache
from launchcfg.compilers.build_cache import BuildCache
from launchcfg.compilers.compiling import Compiled
from launchcfg.compilers.parameters import ParameterizedSource, split_code, with_register_cap
from launchcfg.loading.from_source import build_kernel
from launchcfg.model.code import Source
from launchcfg.store.builds import read_build, trim_builds, write_build
from tests.support.command_line import launchcfg
from tests.support.oracles import need_module, need_program

TEMPLATE = b"""
namespace blas {
template <typename T = float, int TILE = 4, bool WIDE = false>  // template <int NO>
__global__ void __launch_bounds__((256)) scale(T* p) {
    __shared__ T tile[TILE * (1 + WIDE)];
    atomicAdd(tile + threadIdx.x, p[0]);
    p[1] = tile[0];
}
}
"""

HUNGRY = b"""
#ifdef __HIPCC__
#include <hip/hip_runtime.h>
#endif
extern "C" __global__ void hungry(float* p, int n) {
    float sums[80];
    _Pragma("unroll") for (int i = 0; i < 80; i++) sums[i] = p[i * n + threadIdx.x];
    _Pragma("unroll 1") for (int j = 0; j < n; j++)
        _Pragma("unroll") for (int i = 0; i < 80; i++) sums[i] *= sums[(i + 7) % 80];
    _Pragma("unroll") for (int i = 0; i < 80; i++) p[i * n + threadIdx.x] = sums[i];
}
"""


def cuda(content, *options, path=None):
    return Source(language="cuda", content=content, options=options, path=path)


@pytest.mark.parametrize(
    ("name", "values", "instance"),
    [
        (None, {"TILE": 8}, "blas::scale<float, 8>"),
        ("blas::scale", {"WIDE": True, "T": "double"}, "blas::scale<double, 4, true>"),
        ("scale<int, TILE>", {"TILE": 8}, "blas::scale<int, 8>"),
    ],
)
def test_a_template_parameter_goes_into_the_name_and_is_no_macro(name, values, instance):
    source = cuda(TEMPLATE)
    assert ParameterizedSource(source, name, values).with_values(values) == (source, instance)


def test_nvrtc_builds_the_instance():
    need_module("cuda.bindings")
    values = {"T": "double", "TILE": 8, "WIDE": 1}
    source, name = ParameterizedSource(cuda(TEMPLATE), "blas::scale", values).with_values(values)
    assert build_kernel(source, name, get_device("h100")).shared_bytes == 8 * 8 * 2


@pytest.mark.parametrize(("language", "device"), [("cuda", "h100"), ("hip", "gfx90a")])
def test_the_instance_is_told_from_those_that_the_source_itself_makes(language, device):
    need_module("cuda.bindings") if language == "cuda" else need_program("clang-22")
    text = b"""
        typedef double real;
        namespace outer { struct Other {}; namespace inner {
        template <class T, unsigned TILE, int COPIES = 1> __global__ void fill(T* p) {
            __shared__ T tile[TILE * COPIES];
            tile[threadIdx.x] = p[0], __syncthreads(), p[1] = tile[1];
        }
        template __global__ void fill<double, 8, 2>(double*);
        }}"""
    values = {"T": "real", "TILE": "(3+5)"}
    source = ParameterizedSource(Source(language=language, content=text), None, values)
    assert build_kernel(*source.with_values(values), get_device(device)).shared_bytes == 8 * 8


@pytest.mark.parametrize(
    "values",
    [
        ["1", "8>>1", "a>b", "1<<2", "2>=1"],
        ["pair<int, pair<a, b>>", "max(1, 2)", "{1, 2}"],
        ["f(a<b, c)", "vec<(a>b), 2>", "a<b"],
    ],
)
def test_a_list_of_code_is_split_at_its_own_commas(values):
    assert split_code(",".join(values)) == values


def test_a_default_or_a_test_for_being_defined_is_no_use_of_a_value():
    text = b"""#ifndef DEFAULTED\n#define DEFAULTED 4\n#endif\n#ifdef ASKED\n#endif
        #if !defined(ASKED) && defined ASKED || TESTED\n#define OTHER PASSED_ON\n#endif"""
    source, names = ParameterizedSource(cuda(text), None, []), "DEFAULTED ASKED TESTED PASSED_ON"
    assert [*filter(source.uses_value_of, names.split())] == ["TESTED", "PASSED_ON"]


def test_a_template_parameter_with_no_value_is_named():
    with pytest.raises(InputError, match="the template parameter T of blas::scale has no value"):
        ParameterizedSource(cuda(TEMPLATE.replace(b" = float", b"")), None, ["TILE"])


def test_a_name_is_used_in_code_headers_and_flags_but_not_in_comments_or_text(tmp_path):
    (tmp_path / "inner.h").write_text("int x = IN_HEADER;")
    text = b'#include "inner.h"\n/* IN_COMMENT */ f("IN_TEXT", IN_CODE, LONGER_NAME);'
    source = ParameterizedSource(cuda(text, "-DX=IN_FLAG", path=str(tmp_path / "k.cu")), None, [])
    names = ["IN_HEADER", "IN_COMMENT", "IN_TEXT", "IN_CODE", "IN_FLAG", "NAME"]
    assert [*filter(source.uses, names)] == ["IN_HEADER", "IN_CODE", "IN_FLAG"]
    assert ParameterizedSource(cuda(b"#include HEADER"), None, []).uses("ANY")


@pytest.mark.parametrize(
    ("text", "flags", "is_settable"),
    [
        (b"#ifndef TILE\n#define TILE 4\n#endif", (), True),
        (b"#if !defined(TILE)\n# define TILE 4\n#endif", (), True),
        (b"#ifndef tuning\n#define TILE 4\n#endif", ("-Dtuning",), True),
        (b"#define TILES TILE\n// #define TILE 4", (), True),
        (b"#ifndef tuning\n#define TILE 4\n#endif", (), False),
        (b"#ifndef TILE\n#endif\n#define TILE 4", (), False),
        (b"TILE", ("-D", "TILE=4"), False),
    ],
)
def test_a_definition_that_would_override_the_parameter_is_refused(text, flags, is_settable):
    source = ParameterizedSource(cuda(text, *flags), None, ["TILE"])
    if is_settable:
        source.check_settable(["TILE"])
    else:
        with pytest.raises(InputError, match="TILE"):
            source.check_settable(["TILE"])


@pytest.mark.parametrize(
    ("language", "device"), [("cuda", "h100"), ("hip", "gfx90a"), ("hip", "gfx1100")]
)
def test_a_register_cap_is_met_exactly(language, device):
    need_module("cuda.bindings") if language == "cuda" else need_program("clang-22")
    device = get_device(device)
    source = with_register_cap(Source(language=language, content=HUNGRY), device, 48)
    assert build_kernel(source, None, device).registers == 48


@pytest.fixture
def compiled(monkeypatch):
    """The sources that reach the compiler."""
    sources = []

    def compile_with_notes(source, device, **_):
        sources.append(source)
        return Compiled(b"binary %d" % len(sources), "a stand-in", ())

    monkeypatch.setattr(build_cache, "compile_with_notes", compile_with_notes)
    return sources


def test_a_build_is_compiled_again_when_anything_that_decides_it_changes(
    compiled, tmp_path, monkeypatch
):
    def binary(*flags, text=b'#include "outer.h"', device="h100"):
        source = cuda(text, "-isystem", str(tmp_path), *flags)
        return BuildCache().compile(source, get_device(device)).binary

    (tmp_path / "outer.h").write_text("#include <inner.h>")
    (tmp_path / "inner.h").write_text("1")
    nvcc = tmp_path / "nvcc"
    nvcc.touch(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    assert binary() == binary() == b"binary 1"
    binary("-DA=1"), binary(device="a100"), binary(text=b"")
    for change in (
        lambda: (tmp_path / "inner.h").write_text("2"),
        lambda: nvcc.write_text("upgraded"),
        lambda: monkeypatch.setenv("NVCC_APPEND_FLAGS", "-G"),
    ):
        change()
        assert binary() == binary()
    assert len(compiled) == 7
    assert binary(text=b"#include HEADER") != binary(text=b"#include HEADER")
    assert binary("--options-file=flags") != binary("--options-file=flags")


def test_a_damaged_build_is_not_used_and_the_oldest_are_removed_first():
    root = Path(os.environ["LAUNCHCFG_CACHE_DIR"])
    for age, key in enumerate("abc"):
        write_build(key, key.encode() * 100)
        os.utime(root / "builds-1" / f"{key}.build", (0, 1000 - age))
    assert read_build("c") == b"c" * 100
    trim_builds(str(root), 300)
    assert [read_build(key) is not None for key in "abc"] == [True, False, True]
    damaged = root / "builds-1" / "a.build"
    damaged.write_bytes(damaged.read_bytes()[:-1])
    assert read_build("a") is None
    assert launchcfg("cache", "clear").status == 0
    assert not list(root.iterdir())
