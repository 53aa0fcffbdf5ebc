"""The Python that ships in every generated package, as its `_runtime`.

These modules import only torch, the standard library and each other, and run on Python 3.9.
"""
