"""`opgen fuse`: from a model to the specs of the operators that would save it the most time."""
