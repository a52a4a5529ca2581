import os
from pathlib import Path

import pytest

from launchcfg.profiling.tracer_build import tracer_library


@pytest.fixture(scope="session")
def tracer_cache(tmp_path_factory):
    """A store that holds the tracer, which takes seconds to build."""
    store = tmp_path_factory.mktemp("tracer")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LAUNCHCFG_CACHE_DIR", str(store))
        tracer_library(tmp_path_factory.mktemp("scratch"))
    return store


@pytest.fixture(autouse=True)
def built_tracer(private_store, tracer_cache):
    Path(os.environ["LAUNCHCFG_CACHE_DIR"], "tracers").symlink_to(tracer_cache / "tracers")
