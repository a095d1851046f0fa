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
