"""Asks a real CUDA driver about the kernels of tests/residency/driver_kernels.cu, and runs them.

`python -m tests.support.driver_occupancy FILE.json.gz` writes a recording of its answers.
"""

import ctypes
import gzip
import json
import re
import subprocess
import sys
import tempfile
from ctypes import byref, c_int, c_size_t, c_uint, c_uint64, c_void_p
from itertools import groupby
from pathlib import Path

from tests.support.oracles import ROOT, need_program

SOURCE = ROOT / "tests" / "residency" / "driver_kernels.cu"
LARGEST_THREADS = 1025

# Dynamic shared memory, as fixed bytes and bytes per thread.
SHARED_RULES = [(0, 0), (1000, 0), (20_000, 0), (100_000, 0), (128, 8), (0, 200)]
BLOCK_LIMITS = [0, 100, 512]

# From cuda.h.
DEVICE_ATTRIBUTES = {
    "max_threads": 1,
    "units": 16,
    "unit_threads": 39,
    "major": 75,
    "minor": 76,
    "shared_pool_bytes": 81,
    "register_file": 82,
    "max_shared_bytes": 97,
    "max_blocks": 106,
    "reserved_shared_bytes": 111,
}
FUNCTION_ATTRIBUTES = {"max_threads": 0, "shared_bytes": 1, "registers": 4}
MAX_DYNAMIC_SHARED = 8
SharedRule = ctypes.CFUNCTYPE(c_size_t, c_int)


def kernel_names(cubin):
    found = re.findall(rb"\.text\.(v\d+_shared\w+)\0", cubin)
    return sorted({name.decode() for name in found})


class Gpu:
    def __init__(self):
        self.cuda = ctypes.CDLL("libcuda.so.1")
        self.call("cuInit", 0)
        self.call("cuCtxSetCurrent", self.ask(c_void_p, "cuDevicePrimaryCtxRetain", 0))
        self.facts = {
            name: self.ask(c_int, "cuDeviceGetAttribute", number, 0).value
            for name, number in DEVICE_ATTRIBUTES.items()
        }
        name = ctypes.create_string_buffer(100)
        self.call("cuDeviceGetName", name, len(name), 0)
        self.facts["name"] = name.value.decode()
        self.facts["driver"] = self.ask(c_int, "cuDriverGetVersion").value
        self.target = f"sm_{self.facts['major']}{self.facts['minor']}"
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "kernels.cubin")
            command = [need_program("nvcc"), "-cubin", f"-arch={self.target}", SOURCE, "-o", path]
            subprocess.run(command, check=True)
            self.cubin = path.read_bytes()

    def call(self, name, *arguments):
        if status := getattr(self.cuda, name)(*arguments):
            raise RuntimeError(f"{name} returned {status}")

    def ask(self, result_type, name, *arguments):
        result = result_type()
        self.call(name, byref(result), *arguments)
        return result

    def functions(self):
        """Load the kernels afresh, so that none has opted in to more shared memory."""
        module = self.ask(c_void_p, "cuModuleLoadData", self.cubin)
        return {
            name: self.ask(c_void_p, "cuModuleGetFunction", module, name.encode())
            for name in kernel_names(self.cubin)
        }

    def opt_in(self, function, shared_bytes):
        self.call("cuFuncSetAttribute", function, MAX_DYNAMIC_SHARED, shared_bytes)

    def active_blocks(self, function, threads, shared_bytes):
        blocks = c_int()
        status = self.cuda.cuOccupancyMaxActiveBlocksPerMultiprocessor(
            byref(blocks), function, threads, c_size_t(shared_bytes)
        )
        return -status if status else blocks.value

    def classic(self, function, fixed, per_thread, limit):
        grid, block = c_int(), c_int()
        rule = SharedRule(lambda threads: fixed + per_thread * threads)
        status = self.cuda.cuOccupancyMaxPotentialBlockSize(
            byref(grid), byref(block), function, rule, c_size_t(0), limit
        )
        return [-status, 0] if status else [block.value, grid.value]

    def run(self, function, threads, grid, shared_bytes, n, spare=4096):
        """Launch on n zeros and `spare` more. Return the driver's status and what they became."""
        counts = (c_uint * (n + spare))()
        size = c_size_t(ctypes.sizeof(counts))
        out = self.ask(c_uint64, "cuMemAlloc_v2", size)
        self.call("cuMemsetD8_v2", out, 0, size)
        values = (out, c_uint(n), c_int(0))
        arguments = (c_void_p * 3)(*map(ctypes.addressof, values))
        status = self.cuda.cuLaunchKernel(
            function, grid, 1, 1, threads, 1, 1, shared_bytes, None, arguments, None
        )
        self.call("cuMemcpyDtoH_v2", counts, out, size)
        self.call("cuMemFree_v2", out)
        return status, bytes(counts)

    def record(self):
        kernels = {name: self._record(function) for name, function in self.functions().items()}
        return {"version": 1, "device": self.facts, "kernels": kernels}

    def _record(self, function):
        answers = {
            name: self.ask(c_int, "cuFuncGetAttribute", number, function).value
            for name, number in FUNCTION_ATTRIBUTES.items()
        }
        self.opt_in(function, self.facts["max_shared_bytes"] - answers["shared_bytes"])
        answers["rules"] = []
        for fixed, per_thread in SHARED_RULES:
            blocks = [
                self.active_blocks(function, threads, fixed + per_thread * threads)
                for threads in range(1, LARGEST_THREADS + 1)
            ]
            answers["rules"].append(
                {
                    "shared": [fixed, per_thread],
                    "block_runs": [[count, len(list(run))] for count, run in groupby(blocks)],
                    "classic": [
                        [limit, *self.classic(function, fixed, per_thread, limit)]
                        for limit in BLOCK_LIMITS
                    ],
                }
            )
        return answers


if __name__ == "__main__":
    Path(sys.argv[1]).write_bytes(gzip.compress(json.dumps(Gpu().record()).encode(), mtime=0))
