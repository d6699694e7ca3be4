"""A bundle's `manifest.json`."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from eegscreen.dsp.condition import Condition
from eegscreen.dsp.settings import SignalSettings
from eegscreen.window import Eyes

BUNDLE_FORMAT = 1
Digest = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


class Strict(BaseModel):
    """Stored and configured values: unknown keys and non-finite numbers are errors."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Thresholds(Strict):
    """The numbers of `Rule`, set from out-of-fold scores."""

    weights: tuple[float, ...] = Field(min_length=1, max_length=64)
    offset: float
    interval_factor: float = Field(gt=0)
    negative_below: float = Field(gt=0, le=0.5)
    positive_above: float = Field(ge=0.5, lt=1)
    healthy_spread: float = Field(gt=0)
    familiarity_limit: float = Field(gt=0)


class Training(Strict):
    cohort: str
    credit: str
    healthy: int
    depressed: int
    seed: int
    settings: dict[str, bool | int | float | str]
    extrapolated: tuple[str, ...] = ()
    """The bundle's electrodes that the cohort did not measure."""
    audit: tuple[str, ...] = ()


class Manifest(Strict):
    format: Literal[1]
    method: str = Field(pattern="^[a-z0-9-]{1,40}$")
    architecture: dict[str, bool | int | float | str]
    signal: SignalSettings
    eyes: tuple[Eyes, ...] = Field(min_length=1)
    """The eye states that the thresholds were set on. The first is the default."""
    condition: Condition | None = None
    """The stimuli that windows must be locked to, if the model was trained so."""
    thresholds: Thresholds
    training: Training
    checksums: dict[str, Digest]
    """SHA-256 of each other file."""
