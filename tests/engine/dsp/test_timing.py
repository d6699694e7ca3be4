import re

import numpy as np
import pytest

from support.signals import difference, path_of, person, recorded, windows_of

COUNT = np.arange(30 * 256)
TIMES = COUNT / 256
RANDOM = np.random.default_rng(0)
CLOCKS = {
    "Unix epoch": TIMES + 1.8e9,
    "drift": TIMES / 1.000012,
    "a crystal that is 1% off": TIMES * 1.01,
    "jitter": TIMES + RANDOM.normal(0, 0.01, len(TIMES)),
    "steps back by 26 ms": TIMES + RANDOM.uniform(0, 0.026, len(TIMES) // 12).repeat(12),
    "one stamp for each bunch": (COUNT // 32 + 1) / 8,
    "bunches of uneven length": (ends := np.cumsum(RANDOM.uniform(0.02, 0.3, 400)))[np.searchsorted(ends, TIMES)],
    "a delay that is made up": np.where((TIMES > 10.2) & (TIMES < 10.6), 10.6, TIMES),
}


@pytest.mark.parametrize("clock", CLOCKS)
def test_an_untidy_clock_changes_nothing(clock):
    windows = windows_of(recorded(person(30), times=CLOCKS[clock]))
    assert difference(windows, windows_of(recorded(person(30)))) == 0
    assert [window.t_end for window in windows] == CLOCKS[clock][1023::256].tolist()


@pytest.mark.parametrize("jump", [0.1, 0.5, 3, 3600, -0.5, -9, np.nan])
@pytest.mark.parametrize("at", [2560, 2570, 2815])
def test_no_window_spans_a_gap_or_a_jump_of_the_clock(jump, at):
    samples, times = person(30), TIMES.copy()
    times[at : at + 1 if np.isnan(jump) else None] += jump
    windows = [window for window in windows_of(recorded(samples, times=times)) if not window.rejected]
    ends = [np.flatnonzero(times == window.t_end)[-(window.seconds > 10)] for window in windows]
    assert not [end for end in ends if end - 1023 < at <= end]
    assert len(windows) >= 21


def test_the_filters_start_afresh_after_a_jump():
    samples = person(30)
    samples[2560:] += np.linspace(-5e4, 5e4, 19)
    windows = windows_of(recorded(samples, times=TIMES + 60 * (COUNT >= 2560)))
    assert difference(windows[7:], windows_of(recorded(person(30)[2560:]))) < 1e-4


@pytest.mark.parametrize("every", [2, 3])
def test_losses_that_keep_coming_are_not_taken_for_jitter(every):
    times = TIMES + 0.2 * ((COUNT + 100) // (256 * every))
    assert all(window.rejected for window in windows_of(recorded(person(30), times=times)))


@pytest.mark.parametrize("true_hz", [128, 240, 300, 512])
@pytest.mark.parametrize("jitter", [0, 0.005])
def test_a_wrong_rate_gives_no_window_and_is_measured(true_hz, jitter):
    times = COUNT / true_hz + np.random.default_rng(0).uniform(0, jitter, len(COUNT))
    path = path_of(recording := recorded(person(30), times=times))
    windows = list(path.read(recording))
    assert {window.rejected for window in windows} == {"wrong_rate"}
    measured = re.search(r"declares 256 Hz, but its timestamps show about (\d+) Hz", path.advice(windows[-1]))[1]
    assert int(measured) == pytest.approx(true_hz, rel=0.01)
