"""From a formula's text to a graph of PyTorch functions, with its dtypes and its gradient."""
