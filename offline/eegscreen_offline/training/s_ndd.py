"""Train S-NDD: both references on healthy waveforms alone, the encoder without labels, then the classifiers."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, dropout, mse_loss

from eegscreen.channels.positions import TEN_TWENTY
from eegscreen.models.features import Features, feature_count
from eegscreen.models.layers import diffuse
from eegscreen.models.s_ndd import Architecture, Encoder, Network, to_patches
from eegscreen_offline.training.nuisance import add_nuisance
from eegscreen_offline.training.optimise import optimise
from eegscreen_offline.training.training_set import TrainingSet
from eegscreen_offline.windows import Progress

ELECTRODES = TEN_TWENTY
_REFERENCE_BATCH, _ENCODER_BATCH, _CLASSIFIER_BATCH = 10, 32, 64  # windows


@dataclass(frozen=True)
class Settings(Architecture):
    members: int = 5
    reference_steps: int = 800
    encoder_steps: int = 200
    steps: int = 800
    learning_rate: float = 2e-3
    weight_decay: float = 1.0
    dropout: Annotated[float, Field(lt=1)] = 0.3
    label_smoothing: Annotated[float, Field(lt=0.5)] = 0.05
    nuisance: float = 0.5


def fit(data: TrainingSet, settings: Settings, progress: Progress) -> Network:
    network = Network(len(data.electrodes), data.members, settings).to(data.device).requires_grad_(False)
    done = count(1)

    def tick() -> None:
        progress(next(done), settings.encoder_steps + 2 * settings.reference_steps + settings.steps)

    _pretrain_encoder(network.encoder, data, settings, tick)
    _fit_references(network, data, settings.reference_steps, tick)
    _fit_classifiers(network, data, settings, tick)
    return network


def score_bounds(joint: Tensor) -> Tensor:
    """P5 and P95, with the paper's guard: where they lie within 1e-8, the upper bound is P5 + 1."""
    low, high = joint.quantile(torch.tensor([0.05, 0.95]).to(joint))
    return torch.stack([low, low + 1 if high - low < 1e-8 else high])


def _pretrain_encoder(encoder: Encoder, data: TrainingSet, settings: Settings, tick: Callable[[], None]) -> None:
    """From a window under nuisance, predict its handcrafted features as they were. No label is read."""
    extract = Features(len(data.electrodes)).to(data.device)
    readout = nn.Linear(encoder.size, feature_count(len(data.electrodes))).to(data.device)

    def anyone(windows: int) -> Tensor:
        return data.windows[torch.randint(len(data.windows), (windows,))].to(data.device)

    spread, mean = torch.std_mean(extract(anyone(512)), dim=0)

    def loss() -> Tensor:
        windows = anyone(_ENCODER_BATCH)
        encoded = encoder(add_nuisance(windows, data.electrodes, settings.nuisance))
        return mse_loss(readout(encoded), (extract(windows) - mean) / spread.clamp(min=1e-3))

    optimise(nn.ModuleList([encoder, readout]), loss, settings.encoder_steps, tick, rate=5e-3)


def _fit_references(network: Network, data: TrainingSet, steps: int, tick: Callable[[], None]) -> None:
    vq_vae, denoiser = network.vq_vae, network.denoiser
    chosen = data.healthy_windows().nonzero()[:, 0]

    def healthy(windows: int = _REFERENCE_BATCH) -> Tensor:
        return to_patches(data.windows[chosen[torch.randint(len(chosen), (windows,))]].to(data.device))

    def structural_loss() -> Tensor:
        patches = healthy().flatten(0, 1)
        codes, codebook_loss = vq_vae.codebook.straight_through(vq_vae.encode(patches))
        return mse_loss(vq_vae.decode(codes)[0], patches) + codebook_loss

    def distributional_loss() -> Tensor:
        patches = healthy()
        share = denoiser.shares[torch.randint(len(denoiser.shares), (len(patches), 1, 1))]
        noise = torch.randn_like(patches)
        return mse_loss(denoiser.predict_noise(diffuse(patches, share, noise)), noise)

    vq_vae.codebook.restart(vq_vae.encode(healthy(64).flatten(0, 1)))
    optimise(vq_vae, structural_loss, steps, tick)
    optimise(denoiser, distributional_loss, steps, tick)


def _fit_classifiers(network: Network, data: TrainingSet, settings: Settings, tick: Callable[[], None]) -> None:
    """Everything below the classifiers is frozen, so each window passes through it once plain and once changed."""

    def describe(change: Callable[[Tensor], Tensor]) -> tuple[Tensor, Tensor]:
        batches = (change(batch.to(data.device)) for batch in data.windows.split(32))
        encoded, errors = zip(*((network.encoder(batch), network.errors(batch)) for batch in batches), strict=True)
        return torch.cat(encoded), torch.cat(errors)

    encoded, errors = describe(lambda windows: windows)
    network.bounds.copy_(score_bounds(network.joint(errors)))
    network.healthy_errors.copy_(errors[data.healthy_windows()].mean(dim=0).clamp(min=1e-6))
    changed = describe(lambda windows: add_nuisance(windows, data.electrodes, settings.nuisance))
    fused = torch.stack([network.fuse(encoded, errors), network.fuse(*changed)])

    def loss() -> Tensor:
        indices, labels = data.draw(_CLASSIFIER_BATCH, 1)
        inputs = fused[(torch.rand(labels.shape) < 0.7).long(), indices[:, :, 0]]
        kept = dropout(torch.ones_like(inputs[:1]), settings.dropout)
        kept[:, :, -1] = 1  # the encoder's features stand in for each other, but nothing does for the score
        targets = labels + settings.label_smoothing * (1 - 2 * labels)
        return binary_cross_entropy_with_logits(network.classifier(inputs * kept)[:, :, 0], targets)

    optimise(network.classifier, loss, settings.steps, tick, settings.learning_rate, settings.weight_decay)
