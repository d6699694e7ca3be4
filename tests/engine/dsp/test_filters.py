"""The response of the whole path, from a tone on top of EEG that keeps every electrode alive."""

import numpy as np
import pytest

from support.signals import difference, person, recorded, windows_of

RATES_HZ = [125, 128, 160, 250, 256, 300, 500, 512.5, 1000, 2048, 16384]
SITES = ("C3", "Cz", "C4", "Pz")
PATTERN = np.array([1, -1, 1, -1])  # the average reference leaves it as it is


def last_window(samples, rate_hz):
    loose = {"electrodes": SITES, "max_step_uv": 1e3, "max_peak_uv": 1e4}
    window = windows_of(recorded(samples, rate_hz, SITES), **loose)[-1]
    assert window.rejected is None
    return window.samples


def gain_db(hertz, rate_hz):
    """All that comes out counts, at whatever frequency."""
    samples = person(9, rate_hz, SITES)
    tone = 30 * np.sin(2 * np.pi * hertz * np.arange(len(samples)) / rate_hz + 1)[:, None] * PATTERN
    change = last_window(samples + tone, rate_hz) - last_window(samples, rate_hz)
    return 10 * np.log10(np.mean(change**2) / (30**2 / 2) + 1e-20)


@pytest.mark.parametrize("rate_hz", RATES_HZ)
def test_the_band_is_flat_at_every_rate(rate_hz):
    assert [gain_db(hertz, rate_hz) for hertz in (2, 10, 30, 44)] == pytest.approx([0] * 4, abs=0.2)


def test_the_high_pass():
    assert gain_db(0.5, 256) == pytest.approx(-3, abs=0.3)
    assert gain_db(0.125, 256) < -22


@pytest.mark.parametrize("rate_hz", RATES_HZ)
def test_both_mains_frequencies_are_removed(rate_hz):
    assert max(gain_db(hertz, rate_hz) for hertz in (49.5, 50, 59.5, 60)) < -65


@pytest.mark.parametrize("rate_hz", [250, 500, 2048, 16384])
def test_nothing_folds_into_the_band(rate_hz):
    above = [hertz for hertz in (75, 84, 100, 118, 120, 150, 180, 246, 1014, 8000) if hertz < rate_hz / 2]
    assert max(gain_db(hertz, rate_hz) for hertz in above) < -65


@pytest.mark.parametrize("rate_hz", [125, 250, 1000, 16000])
def test_every_rate_gives_the_same_windows(rate_hz):
    def tones(rate_hz):
        times = np.arange(8 * rate_hz)[:, None] / rate_hz
        samples = sum(4 * np.sin(2 * np.pi * hertz * times + hertz * np.arange(4)) for hertz in (3, 10, 23, 41))
        return windows_of(recorded(samples, rate_hz, SITES), electrodes=SITES)

    assert difference(tones(rate_hz), tones(256)) < 0.005


@pytest.mark.parametrize("form", [np.float32, np.float64])
def test_offsets_of_hundreds_of_millivolts_do_not_reach_even_the_first_window(form):
    shifted = (person(6) + np.linspace(-4e5, 4e5, 19)).astype(form)
    assert difference(windows_of(recorded(shifted)), windows_of(recorded(person(6)))) < 0.005
