import mne
import numpy as np

from eegscreen.sources.files import read_recording
from support.files import noise, read_whole, write_fif


def raw_array(values, kinds="eeg", names=("Cz",)):
    return mne.io.RawArray(np.atleast_2d(values), mne.create_info(list(names), 256, kinds), verbose="error")


def test_markers_count_from_the_first_stored_sample(tmp_path):
    path = write_fif(tmp_path / "a.fif", noise(2, markers=[(1.5, "go")]), first_sample=5000)
    recording, _, times = read_whole(path)
    assert [(marker.time - times[0], marker.text) for marker in recording.markers] == [(1.5, "go")]


def test_joined_recordings_have_a_gap_between_them(tmp_path):
    joined = mne.concatenate_raws([raw_array(np.ones(512)), raw_array(np.ones(512))], verbose="error")
    joined.save(tmp_path / "a.fif", verbose="error")
    recording, _, times = read_whole(tmp_path / "a.fif")
    np.testing.assert_allclose(times, np.arange(1024) / 256 + np.repeat([0, 2], 512))
    assert not recording.markers


def test_the_zeros_of_a_pause_are_left_out(tmp_path):
    raw = raw_array(np.ones(1024)).set_annotations(mne.Annotations(1, 2, "BAD_ACQ_SKIP"))
    raw.save(tmp_path / "a.fif", buffer_size_sec=1, verbose="error")
    _, samples, times = read_whole(tmp_path / "a.fif")
    np.testing.assert_allclose(times, np.r_[:256, 768:1024] / 256)
    assert samples.all()


def test_a_trigger_channel_gives_markers(tmp_path):
    values = np.zeros((3, 512))
    values[2, 128:140] = 5
    raw_array(values, ["eeg", "eog", "stim"], ["Cz", "Fp1", "STI 014"]).save(tmp_path / "a.fif", verbose="error")
    recording = read_recording(tmp_path / "a.fif")
    assert recording.markers == ((0.5, "5", 0),)
    assert [channel.kind for channel in recording.description.channels] == ["EEG", "eog", "stim"]
