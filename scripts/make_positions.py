"""Write channels/positions.json from MNE's montages, so that the engine starts without importing MNE."""

import json
from pathlib import Path

import mne
import numpy as np

from eegscreen.channels import positions

MONTAGES = {
    "10-5": "colin27_1005",
    "egi32": "GSN-HydroCel-32",
    "egi64": "GSN-HydroCel-65_1.0",
    "egi128": "GSN-HydroCel-129",
    "egi256": "GSN-HydroCel-257",
    "biosemi128": "biosemi128",
    "biosemi160": "biosemi160",
    "biosemi256": "biosemi256",
}
OLD_NAMES = {"T3", "T4", "T5", "T6"}


def table(name: str) -> dict[str, list[float]]:
    """One montage in head coordinates, seen from the centre of the sphere that fits it best."""
    montage = mne.channels.make_standard_montage(name)
    info = mne.create_info([label for label in montage.ch_names if label not in OLD_NAMES], 1.0, "eeg")
    info.set_montage(montage)
    points = positions.on_unit_sphere(np.array([channel["loc"][:3] for channel in info["chs"]]))
    return dict(zip(info.ch_names, points.round(5).tolist(), strict=True))


if __name__ == "__main__":
    lines = [f"{json.dumps(cap)}: {json.dumps(table(name))}" for cap, name in MONTAGES.items()]
    Path(positions.__file__).with_suffix(".json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
