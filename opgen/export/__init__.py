"""Operators in the layout of CANN's registry, which ops-math and custom-op projects build."""
