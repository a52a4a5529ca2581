import pytest

from launchcfg import InputError, Kernel, Parameter, load
from launchcfg.model.code import Source
from tests.support.oracles import ROOT, need_module

need_module("numpy")

from launchcfg.arguments.guessing import guesses  # noqa: E402
from launchcfg.arguments.parameter_types import parameter_types_of  # noqa: E402

RANDOM = "f32[n]=random"


def untyped(*sizes):
    kinds = {8: None}
    return Kernel(
        name="k", parameters=[Parameter(size_bytes=s, kind=kinds.get(s, "value")) for s in sizes]
    )


def guessed(kernel, source=None, dimensions=1):
    return guesses(parameter_types_of(kernel, source), dimensions)


@pytest.mark.parametrize("suffix", ["cubin", "hsaco", "zebin"])
def test_a_bare_copy(suffix):
    assert guessed(load(ROOT / "examples" / f"vcopy.{suffix}"))[0] == (RANDOM, RANDOM, "i32=n")


def test_a_mangled_name_says_every_type():
    kernel = Kernel(name="_Z4axpyIdEvmT_PKS0_P6float4Pi")
    assert guessed(kernel) == [("u64=n", "f64=1.5", "f64[n]=random", "f32[4*n]=random", "i32[n]")]


def test_source_and_ptx_tell_floats_from_integers():
    text = b'extern "C" __global__ void k(float a /* , */, int steps, int n, float x[]) {}'
    assert guessed(untyped(4, 4, 4, 8), Source(language="cuda", content=text)) == [
        ("f32=1.5", "i32=1", "i32=n", RANDOM)
    ]
    ptx = Source(language="ptx", content=b".entry k(.param .f32 a, .param .u32 n, .param .u64 x){}")
    assert guessed(untyped(4, 4, 8), ptx)[0] == ("f32=1.5", "i32=n", RANDOM)


def test_a_typedef_is_followed():
    parameters = [Parameter(kind="value", type_name="real"), Parameter(type_name="const real*")]
    source = Source(language="opencl", content=b"typedef double real;")
    assert guessed(Kernel(parameters=parameters), source) == [("f64=1.5", "f64[n]=random")]


def test_sizes_alone_give_alternatives():
    assert ("i32=n", "f32=1.5", RANDOM) in guessed(untyped(4, 4, 8))
    assert guessed(untyped(8, 8))[:2] == [(RANDOM, "i64=n"), (RANDOM, RANDOM)]
    assert ("f64[n]=random", "i32=n") in guessed(untyped(8, 4))


def test_a_matrix_product_stays_inside_its_buffers():
    assert guessed(untyped(8, 4, 4, 4), None, 2)[0][1:] == ("i32=nx", "i32=ny", "i32=min(nx,ny)")


def test_what_cannot_be_guessed_is_said():
    with pytest.raises(InputError, match="argument 1 is a struct"):
        guessed(untyped(8, 24))
    with pytest.raises(InputError, match="does not describe"):
        guessed(Kernel(name="k"))
