"""What users stored with a release opens whole in this one. The fixtures come from simulated EEG, and never change."""

import json
import shutil
from pathlib import Path

import pytest

import eegscreen
from eegscreen.backends.check import check
from eegscreen.backends.packed import Packed
from eegscreen.channels.positions import TEN_TWENTY
from eegscreen.sources.simulator import simulate
from support.processes import Engine
from support.processes import eegscreen as command

FORMAT_1 = Path(__file__).parent / "fixtures" / "format-1"


@pytest.fixture
def state(tmp_path):
    return shutil.copytree(FORMAT_1 / "state", tmp_path / "state")


def test_the_bundle_and_the_profile_give_the_decision_that_the_journal_holds(state):
    model = eegscreen.Model.open(FORMAT_1 / "bundle", FORMAT_1 / "site.json", "cpu")
    decision = eegscreen.Feed(TEN_TWENTY, 256, model).push(simulate(40, 1, depression_like=True))
    stored = json.loads(command("journal", "show", "00000001", "--state-dir", state).stdout)["decision"]
    assert decision["outcome"] == stored["outcome"]
    assert decision["deviation"]["structural"] == pytest.approx(stored["deviation"]["structural"], abs=0.01)
    band_z = [own["deviation"]["electrodes"]["O1"]["band_z"] for own in (decision, stored)]
    assert band_z[0] == pytest.approx(band_z[1], abs=0.02)
    assert decision["unfamiliarity"] == pytest.approx(stored["unfamiliarity"], abs=0.01)
    check(Packed.of(model.bundle.graph).score, model.bundle.graph)  # the weights still fit the torch model


def test_the_journal_is_listed_reported_recovered_and_delivered(state, tmp_path, broker, subscriber):
    assert len(command("journal", "export", "--state-dir", state).stdout.splitlines()) == 4
    assert "P-1" in command("report", "00000001", "--out", "-", "--state-dir", state).stdout
    with Engine(tmp_path, "--mqtt", broker.url, "--model", FORMAT_1 / "bundle") as engine:
        assert [decision["participant"] for decision in subscriber.wait("decision", 2)] == ["P-1", "P-3"]
        assert engine.http("/api/calibration")[1]["volunteers"] == ["V-1"]
        assert engine.command("start", "room-1", request_id="r-1")["screening"].startswith("00000001")
