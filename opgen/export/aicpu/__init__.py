"""Kernels for the AI CPU, written from the formula graph, in any dtype."""
