"""Starting the worker for a sweep, on the device that runs its kernel."""

import importlib
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager

from launchcfg.frameworks.origin import origin_of
from launchcfg.model.errors import DeviceUnavailableError, InputError, LaunchcfgWarning
from launchcfg.model.kernel import Kernel
from launchcfg.sweeps.request import Request
from launchcfg.worker.client import LocalWorker, ProcessWorker, Worker

_MPS = (
    "this GPU is shared through MPS. A size that crashes, a time-out or Ctrl-C can hang or corrupt "
    "its other clients, and their work blurs the times: sweep where nothing else uses the GPU"
)


@contextmanager
def opened_worker(request: Request, in_process: bool | None) -> Iterator[Worker]:
    """Once it is open, NumPy and the rest of this package have been imported."""
    choice, kernel = request.choice, request.choice.kernel
    origin = origin_of(kernel) if isinstance(kernel, Kernel) else None
    is_loaded = origin is not None and origin.kind != "cl_kernel"
    has_no_binary = is_loaded and isinstance(kernel, Kernel) and kernel.image is None
    if has_no_binary and in_process is not None and not in_process:
        raise InputError(f"the binary of {kernel.name} cannot be had, so it runs only in_process")
    with temporary_folder() as folder:
        if in_process or has_no_binary:
            if origin is None or not is_loaded:
                raise InputError(
                    "in_process is for a CUDA or HIP function that a framework has loaded"
                )
            _import_numerics(request)
            device, handle = choice.choose([origin.device], {}), (origin.kind, origin.handle)
            with closing(LocalWorker(device, handle, folder)) as local:
                yield local
            return
        with closing(ProcessWorker(choice.runtimes, folder, request.timeout_seconds)) as worker:
            try:
                # While the worker's driver starts.
                _import_numerics(request)
            finally:
                # A missing device is the better explanation, since its remedy brings NumPy too.
                device = choice.choose(*worker.devices())
            if device.uses_mps:
                warnings.warn(_MPS, LaunchcfgWarning, stacklevel=4)
            # A compiler and a context each take 100 MB or so, which need not be held at once.
            # A search holds both in any case.
            compiles = not isinstance(kernel, Kernel) and bool(kernel.sources)
            worker.open(device, on_first_use=compiles and request.tuning is None)
            yield worker


def temporary_folder() -> tempfile.TemporaryDirectory[str]:
    try:
        return tempfile.TemporaryDirectory(prefix="launchcfg-", ignore_cleanup_errors=True)
    except OSError as error:
        raise DeviceUnavailableError(f"a sweep needs a temporary folder: {error}") from None


def _import_numerics(request: Request) -> None:
    try:
        importlib.import_module("numpy" if request.tuning is None else "scipy.special")
    except ImportError:
        raise DeviceUnavailableError(
            "a sweep needs NumPy and SciPy: run `pip install numpy scipy`"
        ) from None
    importlib.import_module("launchcfg.sweeps.run")
    if request.tuning is not None:
        importlib.import_module("launchcfg.sweeps.parameter_search")
