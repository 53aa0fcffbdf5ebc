"""Testing an operator in the registry layout."""
