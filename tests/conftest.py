import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def private_store(tmp_path_factory, monkeypatch):
    """Keep every test away from the user's stored results and devices."""
    monkeypatch.setenv("LAUNCHCFG_CACHE_DIR", str(tmp_path_factory.mktemp("store")))
    monkeypatch.delenv("LAUNCHCFG_TUNED", raising=False)
    monkeypatch.delenv("LAUNCHCFG_DEVICES", raising=False)
