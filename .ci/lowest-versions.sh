#!/usr/bin/env bash
# Run the main flows with each dependency at the lowest version that pyproject.toml allows and
# that has a wheel for this Python.
set -euo pipefail
cd "$(dirname "$0")/.."
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

.venv/bin/pip install -q --target "$folder/uv" uv==0.13.15
uv() { "$folder/uv/bin/uv" --system-certs --cache-dir "$folder/cache" -q "$@"; }

uv venv --python .venv/bin/python "$folder/venv"
export VIRTUAL_ENV=$folder/venv
uv pip install --resolution lowest-direct --only-binary :all: -r pyproject.toml \
    --extra cuda --extra cuda12 --extra hip --extra opencl --extra cpu --extra search \
    --extra dask --extra report --extra dask
uv pip install --no-deps --editable .
uv pip install hypothesis pytest pytest-timeout pytest-xdist

"$VIRTUAL_ENV/bin/pytest" -q -n 2 tests/main_flows.py \
    tests/searching/test_executors.py::test_a_dask_worker_is_killed_and_the_search_goes_on \
    tests/runtimes/test_cuda_sweeps.py::test_times_are_free_of_graph_overhead_and_faults_cost_one_trial
