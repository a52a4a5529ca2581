"""On a GPU: what tracing costs a program, and the counters beside Nsight Compute's.

    python -m benchmarks.profile_accuracy

It needs nvcc and ncu.
"""

import csv
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from launchcfg.reports.terminal import table

SOURCE = r"""
#include <chrono>
#include <cstdio>
#include <cstdlib>
template <class Real> __global__ void polynomial(const Real* in, Real* out, int terms) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    Real x = in[i], sum = 1;
    for (int k = 0; k < terms; k++) sum = sum * x + 1;
    out[i] = sum;
}
__global__ void spin(long long cycles) {
    for (long long began = clock64(); clock64() - began < cycles;) {}
}
int main(int, char** words) {
    const int n = 1 << 24, repeats = atoi(words[1]);
    float *in, *out;
    cudaMalloc(&in, 8 * n), cudaMalloc(&out, 8 * n), cudaMemset(in, 0, 8 * n);
    polynomial<<<n / 256, 256>>>((double*)in, (double*)out, 64);
    polynomial<<<n / 32, 32>>>(in, out, 16);
    polynomial<<<n / 256, 256>>>(in, out, 2);
    cudaDeviceSynchronize();
    for (int kind = 0; kind < 3; kind++) {
        auto began = std::chrono::steady_clock::now();
        for (int k = 0; k < repeats; k++) {
            if (kind == 0) polynomial<<<n / 256, 256>>>(in, out, 2);
            else spin<<<128, 256>>>(kind == 1 ? 100000 : 400000);
        }
        cudaDeviceSynchronize();
        printf("%f\n", (std::chrono::steady_clock::now() - began).count() / 1e3 / repeats);
    }
}
"""
PROFILE = sys.executable, "-m", "launchcfg", "profile"
ROUNDS = 3


def output_of(*words: object) -> str:
    return subprocess.run(list(map(str, words)), capture_output=True, text=True, check=True).stdout


def tracing_cost(program: Path) -> str:
    times: dict[bool, list[list[str]]] = {False: [], True: []}
    for _ in range(ROUNDS):
        for is_traced, found in times.items():
            prefix = (*PROFILE, "--trace-only") if is_traced else ()
            found.append(output_of(*prefix, program, 1500).split()[:3])
    rows = []
    for at, label in enumerate(("65,536 blocks", "128 blocks", "128 longer blocks")):
        plain, traced = (statistics.median(float(e[at]) for e in found) for found in times.values())
        rows.append((label, f"{plain:.2f}", f"{traced:.2f}", f"{traced / plain - 1:.1%}"))
    return table(("each launch", "plain us", "traced us", "cost"), rows, "<>>>")


def counter_errors(program: Path) -> str:
    launches = json.loads(output_of(*PROFILE, "--counters", "--json", program, 0))["launches"]
    metrics = ",".join(launches[0]["counters"]["collected"])
    flags = "--csv", "--print-units", "base", "--clock-control", "none", "--metrics", metrics
    lines = [line for line in output_of("ncu", *flags, program, 0).splitlines() if line[:1] == '"']
    rows = []
    for row in csv.DictReader(lines):
        (launch,) = (
            each
            for each in launches
            if each["kernel"] in row["Kernel Name"] and f"({each['threads']}," in row["Block Size"]
        )
        ours = launch["counters"]["collected"][row["Metric Name"]]
        if theirs := float(row["Metric Value"].replace(",", "")):
            figures = f"{ours:.6g}", f"{theirs:.6g}", f"{ours / theirs - 1:+.1%}"
            rows.append((launch["kernel"], launch["threads"], row["Metric Name"], *figures))
    return table(("kernel", "threads", "metric", "ours", "ncu", "error"), rows, "<><>>>")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        source, program = Path(folder, "polynomial.cu"), Path(folder, "polynomial")
        source.write_text(SOURCE)
        output_of("nvcc", "-O2", "-arch=native", source, "-o", program)
        print(tracing_cost(program), flush=True)
        print(counter_errors(program))


if __name__ == "__main__":
    main()
