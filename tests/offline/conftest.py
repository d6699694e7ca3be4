import pytest

from eegscreen.dsp.settings import SignalSettings
from eegscreen_offline.prepare import Study


@pytest.fixture(scope="session")
def study():
    return Study(SignalSettings())


@pytest.fixture(scope="session")
def cohort_windows(cohort, study):
    return study.read(cohort)
