"""A folder's calling example."""
