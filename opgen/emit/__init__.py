"""From planned kernels to the text of the generated tree."""
