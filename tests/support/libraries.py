"""The third-party libraries that .ci/install-libraries.sh unpacks."""

from tests.support.oracles import TOOLS

_ROOT = TOOLS / "libraries"

NVJPEG = _ROOT / "nvidia-nvjpeg/nvidia/cu13/lib/libnvjpeg.so.13"
NVJPEG_CU12 = _ROOT / "nvidia-nvjpeg-cu12/nvidia/nvjpeg/lib/libnvjpeg.so.12"
JAX_ROCM = _ROOT / "jax-rocm7-plugin/jax_rocm7_plugin"
ROCRAND = _ROOT / "librocrand1/usr/lib/x86_64-linux-gnu/librocrand.so.1.1"
ROCSPARSE = _ROOT / "librocsparse0/usr/lib/x86_64-linux-gnu/librocsparse.so.0.1"
BITSANDBYTES_SO = _ROOT / "bitsandbytes/bitsandbytes/libbitsandbytes_xpu2025.so"
BITSANDBYTES_DLL = _ROOT / "bitsandbytes/bitsandbytes/libbitsandbytes_xpu2025.dll"
