"""Train F-NDD: both references on healthy features alone, then the classifier on everyone."""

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
_PEOPLE, _BAG = 16, 4


@dataclass(frozen=True)
class Settings(Architecture):
    members: int = 5
    reference_steps: int = 300
    steps: int = 300
    learning_rate: float = 2e-3
    weight_decay: float = 1.0
    dropout: float = 0.3
    lambda_dev: float = 0.5
    label_smoothing: float = 0.05
    nuisance: float = 1.0


def fit(data: TrainingSet, settings: Settings, progress: Progress) -> Network:
    network = Network(len(data.electrodes), data.members, settings).to(data.device).requires_grad_(False)
    done = count(1)

    def tick() -> None:
        progress(next(done), 2 * settings.reference_steps + settings.steps)

    extract = Features(len(data.electrodes)).to(data.device)
    batches = data.windows.split(256)
    plain = torch.cat([extract(batch.to(data.device)) for batch in batches])
    changed = [extract(add_nuisance(b.to(data.device), data.electrodes, settings.nuisance)) for b in batches]
    low, median, high = plain[data.healthy_windows()].quantile(torch.tensor([0.25, 0.5, 0.75]).to(plain), dim=0)
    network.median.copy_(median)
    network.iqr.copy_((high - low).clamp(min=1e-3))
    scaled = network.scale(torch.stack([plain, torch.cat(changed)]))

    def pick(indices: Tensor) -> Tensor:
        indices = indices.flatten(1)
        return scaled[(torch.rand(indices.shape) < 0.7).long(), indices]

    def healthy(windows: int = 64) -> Tensor:
        return pick(data.draw(windows, 1, healthy_only=True)[0])

    def structural_loss() -> Tensor:
        features = healthy()
        codes, codebook_loss = network.vq_vae.codebook.straight_through(network.vq_vae.encode(features))
        return mse_loss(network.vq_vae.decode(codes), features) + codebook_loss

    def distributional_loss() -> Tensor:
        features = healthy()
        share = network.ddpm.shares[torch.randint(len(network.ddpm.shares), (*features.shape[:2], 1))]
        return mse_loss(network.ddpm.denoise(features, share, torch.randn_like(features[:1])), features)

    def diagnostic_loss() -> Tensor:
        indices, labels = data.draw(_PEOPLE, _BAG)
        features = pick(indices)
        kept = dropout(torch.ones_like(features[:1]), settings.dropout)
        outputs = network.classifier(features * kept, network.residuals(features) * kept.repeat(1, 1, 2))
        logits, attention, auxiliary = (output.reshape(indices.shape) for output in outputs)
        # Bags of every size, down to one window, since a window's score must stand alone.
        masked = torch.arange(_BAG) >= torch.randint(1, _BAG + 1, (*labels.shape, 1))
        weights = attention.masked_fill(masked.to(data.device), -torch.inf).softmax(dim=2)
        targets = labels + settings.label_smoothing * (1 - 2 * labels)
        fusion, deviation = (
            binary_cross_entropy_with_logits((weights * x).sum(2), targets) for x in (logits, auxiliary)
        )
        return fusion + settings.lambda_dev * deviation

    network.vq_vae.codebook.restart(network.vq_vae.encode(healthy(256)))
    optimise(network.vq_vae, structural_loss, settings.reference_steps, tick)
    optimise(network.ddpm, distributional_loss, settings.reference_steps, tick)
    network.residual_scale.copy_(network.residuals(healthy(2048)).square().mean(1, keepdim=True).sqrt().clamp(min=1e-3))
    optimise(network.classifier, diagnostic_loss, settings.steps, tick, settings.learning_rate, settings.weight_decay)
    return network
