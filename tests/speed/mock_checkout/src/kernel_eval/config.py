from types import SimpleNamespace as Config  # noqa: F401
