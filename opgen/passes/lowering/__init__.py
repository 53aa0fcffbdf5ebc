"""From a formula graph to a graph of the few vector instructions that every chip has."""
