import os
from pathlib import Path

import pytest
from hypothesis import settings

# liblsl multicasts by default and reads its settings once, so pin it before any test or child process loads it.
os.environ["LSLAPICFG"] = str(Path(__file__).parent / "support" / "lsl_loopback.cfg")
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings."""
    folder = os.environ.get("EEGSCREEN_TEST_DATA")
    if not folder:
        pytest.skip("needs real recordings: set EEGSCREEN_TEST_DATA")
    return Path(folder)
