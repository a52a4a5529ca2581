#!/usr/bin/env bash
# nvcc from NVIDIA's wheels, for a machine with no toolkit. It stays out of the virtual
# environment, whose CUDA headers are pinned to another version.
set -euo pipefail
cd "$(dirname "$0")/.."
if command -v nvcc >/dev/null || [ -x .tools/nvcc/nvidia/cu13/bin/nvcc ]; then
    exit 0
fi
.venv/bin/pip install -q --no-deps --target .tools/nvcc \
    nvidia-cuda-nvcc==13.0.88 nvidia-cuda-crt==13.0.88 nvidia-nvvm==13.0.88 \
    nvidia-cuda-runtime==13.0.96 nvidia-cuda-cccl==13.0.85
