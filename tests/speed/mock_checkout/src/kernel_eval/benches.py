"""The real module registers the loaders."""
