"""Ways in: specs from PyTorch functions, and from msopgen prototypes."""
