"""Python arguments as each framework passes them. tests/frameworks launches them on a GPU."""

import struct
from types import SimpleNamespace

import numpy as np
import pytest

from launchcfg import InputError, Kernel, Parameter
from launchcfg.arguments.binding import Binder
from launchcfg.arguments.framework_parameters import framework_parameter_types
from launchcfg.arguments.launch_arguments import Pointer, Struct
from launchcfg.frameworks.adapting import for_arguments
from launchcfg.frameworks.signatures import PythonParameter, Signature
from launchcfg.frameworks.triton_signatures import signature_of
from tests.support.binding import bound_by
from tests.support.framework_objects import instance

DATA, NULL = Pointer("argument 0"), bytes(8)
MATRIX = PythonParameter(name="m", type_name="", element="float32", is_buffer=True, rank=2)


def words(*numbers):
    return tuple(struct.pack("q", each) for each in numbers)


def bound(signature, count, args, folder):
    kernel = Kernel(parameters=[Parameter()] * count, signature=signature)
    return bound_by(Binder(args, None, framework_parameter_types(kernel), str(folder)), kernel)


@pytest.mark.parametrize(
    ("convention", "expected"),
    [
        ("numba", (*words(0, 0, 15, 4), DATA, *words(3, 5, 4, 12))),
        ("memref", (DATA, DATA, *words(0, 3, 5, 1, 3))),
        ("cupy", (Struct(NULL + b"".join(words(15, 3, 5, 4, 12)), ((0, DATA),)),)),
    ],
)
def test_an_array_goes_with_its_shape(convention, expected, tmp_path):
    signature, args = Signature(convention, (MATRIX,)), [np.ones((3, 5), "f4", order="F")]
    assert bound(signature, len(expected), args, tmp_path).arguments.parameters == expected
    with pytest.raises(InputError, match="in a way that is not known"):
        bound(signature, len(expected) + 1, args, tmp_path)


def test_a_warp_kernel_is_sent_to_the_tuner(tmp_path):
    with pytest.raises(InputError, match="Tuner"):
        bound(Signature("warp"), 2, [], tmp_path)


def triton_signature(**scratch):
    """Of `k(x, stride, a, TILE)`, compiled for a stride of 1."""
    source = SimpleNamespace(
        fn=SimpleNamespace(arg_names=["x", "stride", "a", "TILE"]),
        signature={"x": "*bf16", "stride": "constexpr", "a": "fp32", "TILE": "constexpr"},
        constants={(1,): 1, (3,): 1024},
    )
    compiled = SimpleNamespace(src=source, metadata=SimpleNamespace(**scratch))
    return signature_of(compiled, Kernel(parameters=[Parameter()] * 4))


@pytest.mark.parametrize(
    "args", [["bf16[n]", 1, 2, 1024], ["bf16[n]", 2], ["bf16[n]", 2, None, None]], ids=str
)
def test_triton_takes_its_functions_arguments_or_its_binarys(args, tmp_path):
    found = bound(triton_signature(), 4, args, tmp_path)
    assert found.arguments.parameters == (DATA, struct.pack("f", 2), NULL, NULL)
    assert len(found.values) == len(args)


def test_triton_constants_must_be_those_that_were_compiled_in(tmp_path):
    with pytest.raises(InputError, match=r"1 \(stride\) is 2, and the kernel was compiled with 1"):
        bound(triton_signature(), 4, ["bf16[n]", 2, 2.0, 1024], tmp_path)


def test_triton_gets_the_scratch_that_it_asks_for(tmp_path):
    found = bound(triton_signature(global_scratch_size=128), 4, ["bf16[n]", 2], tmp_path)
    scratch = found.arguments.allocations[found.arguments.parameters[2].allocation]
    assert (scratch.contents.size_bytes, found.arguments.parameters[3]) == (128 * 15, NULL)


def test_an_uncompiled_numba_function_is_compiled_for_the_arguments():
    dispatcher = instance(
        "numba.cuda.dispatcher.CUDADispatcher", overloads={}, targetoptions={}, py_func=abs
    )
    dispatcher.specialize = lambda first, second: ("built for", first, second)
    assert for_arguments(dispatcher, [1, 2.0]) == ("built for", 1, 2.0)
    assert for_arguments(dispatcher, ["f32[n]", 2.0]) is dispatcher
    with pytest.raises(InputError, match="Numba cannot compile abs"):
        for_arguments(dispatcher, [1])
