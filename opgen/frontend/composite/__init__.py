"""Dividing a formula over lists of tensors, or with a counted loop, into steps for the host."""
