"""Train F-NDD: both references on healthy features alone, then the classifier on everyone."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, dropout, mse_loss

from eegscreen.channels.positions import TEN_TWENTY
from eegscreen.models.f_ndd import Architecture, Network
from eegscreen.models.features import Features
from eegscreen_offline.training.nuisance import add_nuisance
from eegscreen_offline.training.optimise import optimise
from eegscreen_offline.training.training_set import TrainingSet
from eegscreen_offline.windows import Progress

ELECTRODES = TEN_TWENTY
_PEOPLE, _BAG = 24, 3


@dataclass(frozen=True)
class Settings(Architecture):
    members: int = 5
    reference_steps: int = 200
    steps: int = 300
    learning_rate: float = 2e-3
    penalty: float = 0.01
    """On the classifier's squared weights."""
    dropout: float = 0.3
    lambda_dev: float = 0.5
    label_smoothing: float = 0.05
    nuisance: float = 1.0
    nuisance_share: float = 0.5


def fit(data: TrainingSet, settings: Settings, progress: Progress) -> Network:
    network = Network(len(data.electrodes), data.members, settings).to(data.device).requires_grad_(False)
    done = count(1)

    def tick() -> None:
        progress(next(done), 2 * settings.reference_steps + settings.steps)

    extract = Features(len(data.electrodes)).to(data.device)
    batches = data.windows.split(64)
    plain = torch.cat([extract(batch.to(data.device)) for batch in batches])
    changed = torch.cat([extract(add_nuisance(b.to(data.device), data.electrodes, settings.nuisance)) for b in batches])
    scaled = fit_references(network, torch.stack([plain, changed]), data, settings, tick)
    fit_classifier(network, scaled, unseen_residuals(network, scaled, data), data, settings, tick)
    return network


def fit_references(
    network: Network, features: Tensor, data: TrainingSet, settings: Settings, tick: Callable[[], None]
) -> Tensor:
    """Takes (2, windows, features), as recorded and with nuisance, and returns them scaled."""
    reference = network.level_free(features[0, data.healthy_windows()])
    low, median, high = reference.quantile(torch.tensor([0.25, 0.5, 0.75]).to(features), dim=0)
    network.median.copy_(median)
    network.iqr.copy_((high - low).clamp(min=1e-3))
    scaled = network.scale(features)

    def healthy(windows: int = 64) -> Tensor:
        return scaled[_either(data.draw(windows, 1, healthy_only=True)[0], settings)]

    def structural_loss() -> Tensor:
        batch = healthy()
        codes, codebook_loss = network.vq_vae.codebook.straight_through(network.vq_vae.encode(batch))
        return mse_loss(network.vq_vae.decode(codes), batch) + codebook_loss

    def distributional_loss() -> Tensor:
        batch = healthy()
        share = network.ddpm.shares[torch.randint(len(network.ddpm.shares), (*batch.shape[:2], 1))]
        return mse_loss(network.ddpm.denoise(batch, share, torch.randn_like(batch[:1])), batch)

    network.vq_vae.codebook.restart(network.vq_vae.encode(healthy(256)))
    optimise(network.vq_vae, structural_loss, settings.reference_steps, tick)
    optimise(network.ddpm, distributional_loss, settings.reference_steps, tick)
    return scaled


def unseen_residuals(network: Network, scaled: Tensor, data: TrainingSet) -> Tensor:
    """Each person's residuals under the references that never saw them, which also set the residuals' unit.

    References explain their own training people too well. A classifier shown those residuals would learn that any
    stranger is depressed.
    """
    blind = data.seen.float().argmin(dim=0).tolist()
    people = zip(scaled.split(data.counts.tolist(), dim=1), blind, strict=True)
    residuals = torch.cat([network.residuals(own.flatten(0, 1))[m].unflatten(0, (2, -1)) for own, m in people], dim=1)
    unit = residuals[0, data.healthy_windows()].square().mean(dim=0).sqrt().clamp(min=1e-3)
    network.residual_scale.copy_(unit)
    return residuals / unit


def fit_classifier(
    network: Network, scaled: Tensor, residuals: Tensor, data: TrainingSet, settings: Settings, tick: Callable[[], None]
) -> None:
    weights = [parameter for name, parameter in network.classifier.named_parameters() if name.endswith("weight")]

    def loss() -> Tensor:
        indices, labels = data.draw(_PEOPLE, _BAG)
        rows = _either(indices, settings)
        kept = dropout(scaled.new_ones(_PEOPLE * _BAG, network.size), settings.dropout)
        outputs = network.classifier(scaled[rows] * kept, residuals[rows] * kept.repeat(1, 2))
        logits, attention, auxiliary = (output.reshape(indices.shape) for output in outputs)
        # Bags of every size, down to one window, since a window's score must stand alone.
        masked = torch.arange(_BAG) >= torch.randint(1, _BAG + 1, (*labels.shape, 1))
        pooling = attention.masked_fill(masked.to(data.device), -torch.inf).softmax(dim=2)
        targets = labels + settings.label_smoothing * (1 - 2 * labels)
        fusion, deviation = (
            binary_cross_entropy_with_logits((pooling * head).sum(2), targets) for head in (logits, auxiliary)
        )
        size = torch.stack([weight.square().sum() for weight in weights]).sum() / data.members
        return fusion + settings.lambda_dev * deviation + settings.penalty * size

    optimise(network.classifier, loss, settings.steps, tick, settings.learning_rate)


def _either(indices: Tensor, settings: Settings) -> tuple[Tensor, Tensor]:
    """Picks each window as recorded, or with nuisance."""
    indices = indices.flatten(1)
    return (torch.rand(indices.shape) < settings.nuisance_share).long(), indices
