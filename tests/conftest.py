import pytest
from hypothesis import HealthCheck, settings

import tinygrad_fr as tg

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _fresh_state():
    tg.manual_seed(0)
    yield
    tg.set_language("en")


@pytest.fixture(autouse=True, scope="session")
def _scratch_cache(tmp_path_factory):
    """Every run compiles its own kernels, and leaves the user's cache alone."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TINYGRAD_FR_CACHE", str(tmp_path_factory.mktemp("kernels")))
        patch.setenv("MPLBACKEND", "agg")
        yield
