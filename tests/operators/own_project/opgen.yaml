package: own_ops
