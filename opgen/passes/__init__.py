"""From one representation to the next, and rewrites within one. Each returns new values."""
