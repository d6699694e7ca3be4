"""The signal settings that a bundle fixes, so that serving cannot differ from training."""

from pydantic import BaseModel, ConfigDict, Field, field_validator

from eegscreen.channels.positions import TEN_TWENTY, cap_positions


class SignalSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    electrodes: tuple[str, ...] = Field(TEN_TWENTY, min_length=3, max_length=128)
    highpass_hz: float = Field(0.5, ge=0.1, le=4)
    lowpass_hz: float = Field(45, ge=30, le=45)
    max_interpolation_error: float = Field(0.4, gt=0)
    """The coverage floor: the expected RMS error of interpolation, as a share of the signal."""
    blink_uv: float = Field(60, gt=0)
    max_peak_uv: float = Field(200, gt=0)
    max_step_uv: float = Field(20, gt=0)
    """The RMS step from one sample to the next, over all electrodes, above which a window is muscle."""

    @field_validator("electrodes")
    @classmethod
    def _known_sites(cls, electrodes: tuple[str, ...]) -> tuple[str, ...]:
        if len(set(electrodes)) < len(electrodes) or not cap_positions().keys() >= set(electrodes):
            raise ValueError("must be distinct names of the 10-5 system")
        return electrodes
