import numpy as np
import pytest
import torch

from eegscreen.backends.half import halve
from eegscreen.backends.packed import Packed
from eegscreen.models import METHODS
from eegscreen.models.screener import build_screener


@pytest.mark.parametrize("method", METHODS)
def test_learned_layers_are_halved_and_eeg_power_is_not(method):
    torch.manual_seed(0)
    packed = Packed(build_screener(method, 19, 2, {}), 19)
    windows = torch.randn_like(packed.example(2)) * torch.tensor([20, 1000])[:, None, None]
    assert windows.half().square().isinf().any()
    full = packed.score(windows.numpy())
    half = packed.unpack(halve(packed, windows)(windows).numpy())
    assert all(part.dtype == np.float32 and np.isfinite(part).all() for part in half)
    assert np.array_equal(half.features, full.features)
    assert 0 < abs(half.logits - full.logits)[0].max() < 0.1
    assert np.array_equal(packed.score(windows.numpy()).logits, full.logits)
