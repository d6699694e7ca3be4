"""Learn what the training recordings look like, for the familiarity check and the band z-scores."""

from collections.abc import Sequence

import numpy as np
import torch
from sklearn.model_selection import GroupKFold

from eegscreen.models.features import Features
from eegscreen.screening.norms import Norms, band_powers, distinct, whitened_distance
from eegscreen.stream import Floats
from eegscreen_offline.training.fit_rule import SHORTEST
from eegscreen_offline.training.nuisance import electrode_losses
from eegscreen_offline.windows import Recorded

ACCEPTED = 0.85
"""The share of unseen people's stretches that the limit accepts."""
SHRINKAGE = 0.1


def fit_norms(recordings: Sequence[Recorded], features: Sequence[Floats], electrodes: tuple[str, ...]) -> Norms:
    """The covariance is of the mean features of short stretches, as they are and with one electrode interpolated."""
    extract, losses = Features(len(electrodes)), electrode_losses(electrodes)
    plain, changed, people = [], [], []
    for recorded, own in zip(recordings, features, strict=True):
        for start in range(0, max(len(own) - SHORTEST, 0) + 1, SHORTEST):
            windows = torch.tensor(recorded.clean[start : start + SHORTEST : 2])
            plain.append(own[start : start + SHORTEST].mean(axis=0))
            changed.append(extract(losses[-1 - len(plain) % max(len(losses) - 1, 1)] @ windows).mean(dim=0).numpy())
            people.append(recorded.entry.person)
    stretches = distinct(np.stack([plain, changed], axis=1).astype(float))

    distances = []
    for seen, unseen in GroupKFold(min(10, len(set(people)))).split(stretches, groups=people):
        centre, whitening = _whiten(stretches[seen])
        distances.append(whitened_distance(stretches[unseen] - centre, whitening).ravel())
    limit = float(np.quantile(np.concatenate(distances), ACCEPTED))

    means = [own.mean(axis=0) for r, own in zip(recordings, features, strict=True) if not r.entry.depressed]
    healthy = band_powers(np.array(means, float))
    return Norms(*_whiten(stretches), limit, healthy.mean(axis=0), healthy.std(axis=0, ddof=1).clip(0.1))


def _whiten(stretches: Floats) -> tuple[Floats, Floats]:
    rows = stretches.reshape(-1, stretches.shape[2])
    spread = rows.std(axis=0) + 1e-6
    values, vectors = np.linalg.eigh(np.cov(rows / spread, rowvar=False))
    whitening = vectors / np.sqrt((1 - SHRINKAGE) * values.clip(0) + SHRINKAGE) @ vectors.T / spread[:, None]
    return rows.mean(axis=0), whitening.astype(np.float32)
