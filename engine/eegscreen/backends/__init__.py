"""Ways to run a bundle's graph. Nothing here needs more than numpy, safetensors and its own runtime."""
