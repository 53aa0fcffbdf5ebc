schema: "searchsorted(Tensor sorted_sequence, Tensor x, *, bool right=False) -> Tensor"
dtypes: [float32, int64]
compute: torch.searchsorted(sorted_sequence, x, right=right)
