"""PyTorch operators for Ascend NPUs, generated from a few lines of YAML."""

__version__ = "0.3.0"
