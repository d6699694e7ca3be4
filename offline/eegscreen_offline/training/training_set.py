"""What every method trains on."""

from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True, eq=False)
class TrainingSet:
    electrodes: tuple[str, ...]
    windows: Tensor
    """(windows, electrodes, samples) on the CPU, with each person's windows together."""
    counts: Tensor
    """(people,): how many windows each has; never zero."""
    depressed: Tensor
    """(people,) booleans."""
    seen: Tensor
    """(members, people) booleans. A member's scores for the people it has not seen set the decision rule, so
    nothing supervised in it may learn from them."""
    device: torch.device

    @property
    def members(self) -> int:
        return len(self.seen)

    def healthy_windows(self) -> Tensor:
        """(windows,) booleans."""
        return (~self.depressed).repeat_interleave(self.counts)

    def draw(self, people: int, each: int, *, healthy_only: bool = False) -> tuple[Tensor, Tensor]:
        """For every member, random people that it may see, with both classes equally likely, and windows of each.

        Returns the windows' indices as (members, people, each), and the labels as (members, people) floats.
        """
        healthy, depressed = (self.seen & ~self.depressed).float(), (self.seen & self.depressed).float()
        chances = healthy / healthy.sum(1, keepdim=True)
        if not healthy_only:
            chances = chances + depressed / depressed.sum(1, keepdim=True)
        drawn = torch.multinomial(chances, people, replacement=True)
        first = (self.counts.cumsum(0) - self.counts)[drawn, None]
        offsets = (torch.rand(self.members, people, each) * self.counts[drawn, None]).long()
        return first + offsets, self.depressed[drawn].float().to(self.device)
