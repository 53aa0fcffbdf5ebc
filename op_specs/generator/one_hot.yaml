schema: "one_hot(Tensor x, SymInt num_classes) -> Tensor"
dtypes: [int64]
checks: ["num_classes >= 1"]
compute: F.one_hot(x, num_classes)
