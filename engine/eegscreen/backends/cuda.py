"""The torch modules on an NVIDIA GPU, replayed as CUDA graphs."""

import torch

from eegscreen.backends import replay
from eegscreen.backends.graph import Graph
from eegscreen.backends.packed import Packed
from eegscreen.backends.padded import PaddedBackend


class CudaBackend(PaddedBackend):
    name = "cuda"

    def __init__(self, graph: Graph) -> None:
        replay.require_gpu()
        # TF32 keeps 10 bits: alpha would leak into the weak gamma band, and latents would land on other codes.
        torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
        packed = Packed.of(graph).to(replay.DEVICE)
        super().__init__(graph, packed, lambda size: replay.Replay(packed, packed.example(size)))
