import pytest

from tests.support.oracles import need_module

np = need_module("numpy")

from launchcfg.arguments.values import store_array  # noqa: E402
from launchcfg.worker.buffer_comparison import difference, total_of  # noqa: E402

BF16, FP8 = need_module("ml_dtypes").bfloat16, need_module("ml_dtypes").float8_e4m3fn
NAN, INF = float("nan"), float("inf")


@pytest.mark.parametrize(
    ("dtype", "actual", "expected", "wrong_at"),
    [
        ("f4", [1.00001, NAN, INF], [1, NAN, INF], None),
        ("f4", [1, 1.001], [1, 1], 1),
        ("f8", [1.00001], [1], 0),
        ("f4", [1e-7, 1, 1], [-1e-7, 1, 1], None),
        ("f4", [1e30, 1, 2], [1e30, 1, 1], 2),
        ("f4", [2e-20, 2e-20], [1e-20, 1e-20], 0),
        ("f4", [1, NAN], [1, 1], 1),
        ("f4", [1e38], [INF], 0),
        (BF16, [1, 1.0078125, NAN], [1, 1, NAN], None),
        (BF16, [1, 1.03125], [1, 1], 1),
        (FP8, [1.125, 1.25], [1, 1], 1),
        ("c8", [1 + 1.1j], [1 + 1j], 0),
        ("i8", [2**62 + 1], [2**62], 0),
        ("i4,f4", [(1, 2.00001), (3, 4)], [(1, 2), (2, 4)], 1),
    ],
)
def test_values(tmp_path, dtype, actual, expected, wrong_at):
    reference = store_array(np.array(expected, dtype), str(tmp_path))
    found = difference(
        [np.array(actual, dtype)],
        np.dtype(dtype),
        reference,
        None,
        lambda: np.zeros(len(actual), dtype),
    )
    assert (found and int(found.split()[1])) == wrong_at


@pytest.mark.parametrize(
    ("dtype", "actual", "expected", "same"),
    [
        ("f4", [1, 2, 3.00001], [6], True),
        ("f4", [1, 2], [3.01], False),
        ("f4", [1000, -1000.001], [0], True),
        ("f4", [128] * 8192, [256] * 4096 + [60], False),
        ("f4", [409.62] * 256, [0.8] * 131072, True),
        ("f4", [INF], [1], False),
        (BF16, [1] * 1000, [250] * 4, True),
        (BF16, [1] * 900, [250] * 4, False),
        ("u4", [2**31, 2**31 + 44], [44], True),
        ("u1", [1] * 256, [1] * 1024, False),
        ("i4", [5, 1], [5], False),
    ],
)
def test_sums(dtype, actual, expected, same):
    reference = total_of([np.array(expected, dtype)])
    assert (
        difference([np.array(actual, dtype)], np.dtype(dtype), reference, None, None) is None
    ) == same


def test_what_the_kernel_leaves_alone_does_not_widen_the_tolerance(tmp_path):
    initial = np.full(64, 1e30, "f4")
    expected, actual = (np.r_[np.float32(first), initial[1:]] for first in (4, 1))
    reference = store_array(expected, str(tmp_path))
    assert difference([actual], actual.dtype, reference, None, lambda: initial)
