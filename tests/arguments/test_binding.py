import ctypes
import struct

import pytest

from launchcfg import InputError, Kernel, Launch, Parameter, get_device
from tests.support.oracles import need_module

np = need_module("numpy")

from launchcfg.arguments import values  # noqa: E402
from launchcfg.arguments.binding import Binder  # noqa: E402
from launchcfg.arguments.parameter_types import parameter_types_of  # noqa: E402
from launchcfg.runtimes.protocol import SharedMemory  # noqa: E402

LAUNCH = Launch((8, 2), (3, 5), 0, False, get_device("h100"))
BUFFER = {"kind": "buffer"}


@pytest.fixture
def bind(tmp_path):
    def bind(value, **parameter):
        types = parameter_types_of(Kernel(parameters=[Parameter(**parameter)]), None)
        return Binder(types, str(tmp_path), True).bind([value], (20, 10), LAUNCH)[0].argument

    return bind


class Pair(ctypes.Structure):
    _fields_ = (("count", ctypes.c_int), ("scale", ctypes.c_double))


@pytest.mark.parametrize(
    ("value", "parameter", "packed"),
    [
        ("i32=n", {}, struct.pack("i", 200)),
        (" uint64 = threads*blocks ", {}, struct.pack("Q", 240)),
        ("nx*tx+by", {"type_name": "short"}, struct.pack("h", 165)),
        (3, {"type_name": "float"}, struct.pack("f", 3)),
        (2.5, {"size_bytes": 8}, struct.pack("d", 2.5)),
        (2**32 - 1, {"size_bytes": 4}, b"\xff" * 4),
        (np.array(7, np.int32), {"type_name": "int"}, struct.pack("i", 7)),
        ("{i32=min(n,5),f64=0.5}", {"size_bytes": 16}, bytes(Pair(5, 0.5))),
        (Pair(5, 0.5), {"size_bytes": 16}, struct.pack("id", 5, 0.5)),
        (np.array([(1, 2)], "i4,f4"), {"kind": "value"}, struct.pack("if", 1, 2)),
        (np.ones(3, "f4"), {"type_name": "float3"}, struct.pack("4f", 1, 1, 1, 0)),
        (None, BUFFER, bytes(8)),
        ("shared[4*threads]", {"kind": "shared"}, SharedMemory(64)),
    ],
)
def test_values_are_packed_as_c_would(bind, value, parameter, packed):
    assert bind(value, **parameter) == packed


@pytest.mark.parametrize(
    ("value", "parameter", "message"),
    [
        (np.int64(1), {"type_name": "int"}, "4 bytes, and i64 has 8"),
        (np.float32(1), {"type_name": "int"}, "takes i32, not f32"),
        (2**31, {"type_name": "int"}, "does not fit in i32"),
        (1.5, {"type_name": "int"}, "does not fit in i32"),
        (10**400, {"type_name": "float"}, "does not fit in f32"),
        (np.zeros(4), {"type_name": "float*"}, "points to f32, and the array holds f64"),
        (np.zeros(4), {"type_name": "int"}, "not a buffer"),
        (5, BUFFER, "takes a buffer, not a value"),
        ([1, 2], BUFFER, "not list"),
        (np.array([None]), BUFFER, "cannot go to a device"),
        (4, {"kind": "shared"}, "a size of shared memory"),
        ("f33[n]", BUFFER, "not one of the types"),
        ("f32[n-300]", BUFFER, "at least 0"),
        ("f32[n]=noise", BUFFER, "zeros, random"),
        ("f32[__import__('os')]", BUFFER, "arithmetic"),
        ("f32[n", BUFFER, "is not like"),
        ("absent.npy", BUFFER, "cannot read absent.npy"),
    ],
)
def test_a_wrong_argument_is_named(bind, value, parameter, message):
    with pytest.raises(InputError, match=f"argument 0.*{message}"):
        bind(value, **parameter)


def test_a_wrong_count_lists_the_parameters(tmp_path):
    types = parameter_types_of(Kernel(name="_Z4copyPKfPfi"), None)
    with pytest.raises(InputError, match=r"3 arguments \(float const\*, float\*, int\), and 1 was"):
        Binder(types, str(tmp_path), False).bind([1], 1, LAUNCH)


def test_contents_are_the_same_in_any_chunking(bind, monkeypatch):
    monkeypatch.setattr(values, "CHUNK_BYTES", 24)
    assert bind("i16[n]=indices").array().tolist() == list(range(200))
    assert bind("f64[blocks]=1/4").array().tolist() == [0.25] * 15
    assert set(bind("u8[n]=random(3)").array()) == {0, 1, 2}
    grid = np.arange(60, dtype=">i4").reshape(6, 10)
    for array, order in ((grid, "C"), (grid.T, "F"), (grid[::2, 1:], "C")):
        streamed = b"".join(chunk.tobytes() for chunk in bind(array).chunks())
        assert streamed == array.astype("=i4").tobytes(order)


def test_a_function_may_refill_one_array(tmp_path):
    binder, table = Binder(None, str(tmp_path), False), np.zeros(2)
    bound = [binder.bind(lambda _: [np.add(table, 1, out=table)], 9, LAUNCH) for _ in range(2)]
    assert [each[0].argument.array()[0] for each in bound] == [1, 2]


def test_a_functions_equal_arrays_are_stored_once(tmp_path):
    binder = Binder(None, str(tmp_path), False)
    first, second = (binder.bind(lambda _: [np.ones(9)], 9, LAUNCH) for _ in range(2))
    assert first == second
    assert len(list(tmp_path.iterdir())) == 1
