import ctypes
import dataclasses
import pickle
import struct

import pytest

from launchcfg import InputError, Kernel, Parameter
from tests.support.oracles import need_module

np = need_module("numpy")

from launchcfg.arguments import values  # noqa: E402
from launchcfg.arguments.launch_arguments import Pointer, Struct  # noqa: E402
from launchcfg.runtimes.protocol import SharedMemory  # noqa: E402
from tests.support.binding import binder_for, bound_by  # noqa: E402

ml_dtypes = need_module("ml_dtypes")

BUFFER = {"kind": "buffer"}


@pytest.fixture
def bind_all(tmp_path):
    def bind_all(given, *parameters, runtime="cuda"):
        kernel = Kernel(parameters=[Parameter(**each) for each in parameters] or None)
        return bound_by(binder_for(kernel, given, tmp_path), kernel, runtime).arguments

    return bind_all


@pytest.fixture
def bind(bind_all):
    """The parameter, or for a buffer, its contents."""

    def bind(value, **parameter):
        arguments = bind_all([value], parameter, runtime="opencl")
        (packed,) = arguments.parameters
        if not isinstance(packed, Pointer):
            return packed
        return arguments.allocations[packed.allocation].contents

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
        ((1, 2.5, "n", 4), {"type_name": "float4"}, struct.pack("4f", 1, 2.5, 200, 4)),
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
        ("f16[n]", {"type_name": "__nv_bfloat16*"}, "points to bf16, and the array holds f16"),
        ("f32[n]@201", BUFFER, "past the end of 200"),
        ("f32[n]@1", BUFFER, "only multiples of 128"),
        ("&1", BUFFER, "not a buffer that comes before it"),
        ("{i32=1}", BUFFER, "takes a buffer, not a struct"),
        ("{f32[n]}", {}, "OpenCL cannot pass a buffer inside a struct"),
        ("{i32=1,i32=2}", {"type_name": "float2"}, "takes f32, not i32"),
        ((1, 2.5), {}, "member 1: say how wide"),
        ("{" * 40 + "}" * 40, {}, "nested up to 16"),
        ("absent.npy", BUFFER, "cannot read absent.npy"),
    ],
)
def test_a_wrong_argument_is_named(bind, value, parameter, message):
    with pytest.raises(InputError, match=f"argument 0.*{message}"):
        bind(value, **parameter)


def test_a_wrong_count_lists_the_parameters(tmp_path):
    kernel = Kernel(name="_Z4copyPKfPfi")
    with pytest.raises(InputError, match=r"3 arguments \(float const\*, float\*, int\), and 1 was"):
        bound_by(binder_for(kernel, [1], tmp_path), kernel)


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
    table = np.zeros(2)
    binder = binder_for(Kernel(), lambda _: [np.add(table, 1, out=table)], tmp_path)
    bound = [bound_by(binder, Kernel()).arguments.allocations["argument 0"] for _ in range(2)]
    assert [each.contents.array()[0] for each in bound] == [1, 2]


def test_a_functions_equal_arrays_are_stored_once(tmp_path):
    binder = binder_for(Kernel(), lambda _: [np.ones(9)], tmp_path)
    assert bound_by(binder, Kernel()).arguments == bound_by(binder, Kernel()).arguments
    assert len(list(tmp_path.iterdir())) == 1


class Fields(ctypes.Structure):
    _fields_ = (
        ("flag", ctypes.c_uint8),
        ("u", ctypes.c_void_p),
        ("pair", Pair),
        ("v", ctypes.c_void_p),
        ("n", ctypes.c_int),
    )


@dataclasses.dataclass
class PythonFields:
    flag: object
    u: object
    pair: object
    v: object
    n: int


MEMBERS = np.uint8(1), np.ones(4), (5, np.float64(0.5)), np.zeros(4), 200


@pytest.mark.parametrize(
    "value",
    [
        "{u8=1, f64[4]=1, {i32=5,f64=0.5}, f64[min(n,4)]:sum, i32=n}",
        MEMBERS,
        list(MEMBERS),
        PythonFields(*MEMBERS),
        vars(PythonFields(*MEMBERS)),
    ],
)
def test_a_struct_with_buffers_is_laid_out_as_ctypes_does(bind_all, value):
    arguments = bind_all([value], {"kind": "value", "size_bytes": ctypes.sizeof(Fields)})
    (packed,) = arguments.parameters
    assert packed.data == bytes(Fields(1, None, Pair(5, 0.5), None, 200))
    sums = {
        offset: arguments.allocations[pointer.allocation].contents.array().sum()
        for offset, pointer in packed.pointers
    }
    assert sums == {Fields.u.offset: 4, Fields.v.offset: 0}


def test_text_can_point_into_a_buffer_of_its_own_or_an_earlier_one(bind_all):
    named = {"name": "x", "kind": "buffer"}
    arguments = bind_all(["f32[n+8]@8", "&x+n", "{&0,null}"], named, BUFFER, {"size_bytes": 16})
    assert list(arguments.allocations) == ["argument 0"]
    assert arguments.parameters == (
        Pointer("argument 0", 32),
        Pointer("argument 0", 800),
        Struct(bytes(16), ((0, Pointer("argument 0")),)),
    )


def test_arrays_that_overlap_share_an_allocation_and_others_do_not(bind_all):
    x = np.arange(100, dtype=np.int32)
    arguments = bind_all([x[10:30], x[:12], (x[29:40].view(np.uint8),), x[40:50]])
    first, second, struct, apart = arguments.parameters
    assert (first, second) == (Pointer("argument 0", 40), Pointer("argument 0", 0))
    assert struct.pointers == ((0, Pointer("argument 0", 116)),)
    assert arguments.allocations["argument 0"].contents.array().tobytes() == x[:40].tobytes()
    slice_ = arguments.allocations[apart.allocation]
    around = [side.array().tobytes() for side in (slice_.before, slice_.after)]
    assert around == [x[:40].tobytes(), x[50:].tobytes()]


def test_what_is_sent_with_each_launch_does_not_grow_with_a_slices_surroundings(bind_all):
    assert len(pickle.dumps(bind_all([*np.zeros((2, 1 << 16))]))) < 2000


def test_a_read_only_array_comes_through_dlpack(bind):
    x = np.arange(5.0)
    x.flags.writeable = False

    class Wrapper:
        __dlpack__, __dlpack_device__ = x.__dlpack__, x.__dlpack_device__

    assert np.array_equal(bind(Wrapper()).array(), x)


def test_raw_files_take_the_stated_type_or_their_parameters(bind, tmp_path):
    data, path = np.arange(6, dtype=np.float64), tmp_path / "a@b=c.bin"
    data.tofile(path)
    for value in (path, str(path), f"f64[]={path}", f"f64[6]={path}"):
        assert np.array_equal(bind(value, type_name="const double*").array(), data)
    with pytest.raises(InputError, match="holds 6 values, not 200"):
        bind(f"f64[n]={path}")
    path.write_bytes(bytes(9))
    with pytest.raises(InputError, match="no whole number of f64"):
        bind(f"f64[]={path}")
    with path.open("wb") as file:
        np.save(file, data)
    with pytest.raises(InputError, match="is a NumPy file"):
        bind(path)


@pytest.mark.parametrize(
    ("code", "c_name", "name"),
    [
        ("bf16", "__nv_bfloat16", "bfloat16"),
        ("f8e4m3", "__nv_fp8_e4m3", "float8_e4m3fn"),
        ("f8e5m2fnuz", "__hip_fp8_e5m2_fnuz", "float8_e5m2fnuz"),
    ],
)
def test_small_floats_are_numbers(bind, tmp_path, code, c_name, name):
    dtype = np.dtype(getattr(ml_dtypes, name))
    assert bind(1.5, type_name=c_name) == dtype.type(1.5).tobytes()
    drawn = bind(f"{code}[n]=random(4)", type_name=f"{c_name}*").array()
    assert drawn.dtype == dtype
    assert 1.5 < drawn.astype(np.float32).mean() < 2.5
    if dtype.kind == "V":
        np.save(tmp_path / "x.npy", drawn)
        assert np.array_equal(bind(tmp_path / "x.npy", type_name=f"{c_name}*").array(), drawn)
