"""Elementwise operators as ATVOSS graphs, for the registry layout."""
