"""PyTorch's functions as formulas over the basic vector instructions."""
