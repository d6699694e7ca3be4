"""One real recording, saved again in another way, gives the same decision. tests/benchmarks/ does this for all."""

import pytest

from eegscreen.channels.positions import TEN_TWENTY
from support.files import FORMATS
from support.signals import VARIANTS, as_recording, real_signal, saved, screened, silenced, without


@pytest.fixture(scope="module", params=["H S14 EC.edf", "MDD S1 EC.edf"])
def original(request, data):
    signal = real_signal(data / "mumtaz" / request.param, 80)
    decision = screened(as_recording(signal))["decision"]
    assert decision["outcome"] != "inconclusive"
    return signal, decision


def assert_same(recording, expected):
    decision = screened(recording)["decision"]
    assert decision["outcome"] == expected["outcome"]
    assert decision["score"] == pytest.approx(expected["score"], abs=0.05)


@pytest.mark.parametrize("variant", VARIANTS)
def test_another_set_up(variant, original):
    signal, expected = original
    assert_same(VARIANTS[variant](signal), expected)


@pytest.mark.parametrize("name", ["edf", "bdf", "brainvision", "eeglab", "fif", "xdf", "emotiv"])
def test_another_format(name, original, tmp_path):
    signal, expected = original
    assert_same(saved(signal, FORMATS[name], tmp_path), expected)


def test_losing_one_electrode_changes_at_most_one_outcome_in_twenty(original):
    signal, expected = original
    absent = [without(signal, [site]) for site in TEN_TWENTY]
    dead = [silenced(signal, site) for site in TEN_TWENTY]
    outcomes = [screened(as_recording(other))["decision"]["outcome"] for other in absent + dead]
    assert outcomes.count(expected["outcome"]) >= 0.95 * len(outcomes)
