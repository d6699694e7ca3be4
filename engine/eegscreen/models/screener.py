"""The whole graph that a back end runs: windows in, `Scores` out."""

import importlib
from collections.abc import Mapping
from typing import Any

from torch import Tensor, nn

from eegscreen.models import METHODS
from eegscreen.models.features import Features


class Screener(nn.Module):
    """Every method shares the features, since familiarity and band deviations rest on them.

    `network(windows, features)` returns the logits, attention and deviation of `Scores`. No window may influence
    another's outputs.
    """

    def __init__(self, network: nn.Module, electrodes: int) -> None:
        super().__init__()
        self.features = Features(electrodes)
        self.network = network

    def forward(self, windows: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        features = self.features(windows)
        logits, attention, deviation = self.network(windows, features)
        return logits, attention, deviation, features


def build_screener(method: str, electrodes: int, members: int, architecture: Mapping[str, Any]) -> Screener:
    """An untrained screener, ready for a bundle's weights."""
    module = importlib.import_module(METHODS[method])
    return Screener(module.Network(electrodes, members, module.Architecture(**architecture)), electrodes).eval()
