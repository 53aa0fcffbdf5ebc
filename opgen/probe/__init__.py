"""Small kernels that ask a chip what the vendor's pages leave open, and the report on its answers."""
