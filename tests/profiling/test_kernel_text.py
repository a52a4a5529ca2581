"""Kernels that depend on their block in ways that a few snapshots would not show."""

import sys

import pytest

from launchcfg import profile
from launchcfg.model.code import Source
from launchcfg.profiling.kernel_text import read_kernel_text
from tests.support.oracles import need_module

OTHER = "kernel void other(global int *x) { if (*x) { x[get_local_id(0)] = 0; barrier(1); } }\n"


@pytest.mark.parametrize(
    "text, options, expected",
    [
        ("kernel void k(global int *x) { x[get_global_id(0)] = '}'; } // get_local_id", (), False),
        ("int unused() { return get_group_id(0); } kernel void k() {}", (), False),
        ("kernel void k(global int *x) { x[get_group_id(0)] = 1; }", (), True),
        ("int a() { return get_num_groups(0); } int b() { a(); } kernel void k() {b();}", (), True),
        ("kernel void k(global int *x) { other(x); }", (), True),
        ("#define ID get_local_id(0)\nkernel void k(global int *x) { *x = ID; }", (), True),
        ("void a() {\n#define ID get_local_id(0)\n} kernel void k() { ID; }", (), True),
        ("kernel void k(global int *x) { *x = ID(0); }", ("-DID=get_local_id",), True),
        ("kernel void NAME() { get_local_size(0); }", ("-DNAME=k",), True),
        ('#include "ids.h"\nkernel void k(global int *x) { *x = id(); }', (), True),
        ("kernel void k(global int *x) { *x = work_group_reduce_add(1); }", (), True),
    ],
)
def test_only_what_a_kernel_reaches_counts(text, options, expected):
    source = Source(language="opencl", content=(OTHER + text).encode(), options=options)
    assert read_kernel_text("k", source).may_see_its_block == expected


PROGRAM = r"""
import numpy as np, pyopencl as cl
queue = cl.CommandQueue(context := cl.create_some_context(False))
program = cl.Program(context, '''
#define I get_global_id(0)
kernel void plain(global int *x, int step) { x[I] += step; }
kernel void few_modes(global int *x, int mode) { x[I] += mode == 1 ? get_group_id(0) : 1; }
kernel void many_modes(global int *x, int mode) { x[I] += mode == 1 ? get_group_id(0) : 1; }
kernel void by_hand(global int *x, int step) {
    x[get_group_id(0) * get_local_size(0) + get_local_id(0)] += step; }
kernel void ordered(global int *x, int step) { x[I] += step; barrier(CLK_GLOBAL_MEM_FENCE); }
kernel void talks(global int *x, int step) { x[I]++; if (!I) printf("%d", (int)get_num_groups(0)); }
''').build()
rare = [2] * 10 + [1] + [2] * 10
values = dict(plain=range(12), few_modes=rare, many_modes=range(12), by_hand=rare)
zeros, kept = np.zeros(1 << 17, np.int32), []
for kernel in program.all_kernels():
    for value in values.get(kernel.function_name, [1]):
        kept.append(cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=zeros))
        kernel(queue, zeros.shape, (1,), kept[-1], np.int32(value))
queue.finish()
"""


def test_no_advice_rests_on_launches_or_effects_that_were_not_checked():
    need_module("pyopencl")
    found = profile([sys.executable, "-c", PROGRAM], kernels="*")
    reasons = {each.kernel: each.reason for each in found.launches}
    assert {each.kernel for each in found.winners} == {"plain", "by_hand"}
    assert "output" in reasons["few_modes"] and "scalar arguments" in reasons["many_modes"]
    assert "barrier" in reasons["ordered"] and "prints" in reasons["talks"]
