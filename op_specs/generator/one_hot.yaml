schema: "one_hot(Tensor x, SymInt num_classes) -> Tensor"
doc: A class outside 0 to num_classes - 1 gives a row of zeros.
dtypes: [int64, int32]
checks: ["num_classes >= 1"]
shape: [x.shape, num_classes]
compute: (x.unsqueeze(-1) == index(-1)).long()
