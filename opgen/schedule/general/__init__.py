"""The schedules for calls that no specialised kernel takes. Dtypes and strides are tiling data in them.

A row kernel sees its domain as columns that are contiguous in GM, rows, and an outer index. A tile is up to
2,040 rows, each padded to whole blocks. A reduction runs across the columns or down the rows, and leaves one
lane for each result. Arithmetic takes reduced values and weights as scalars or through zero strides, so they
fill no tile buffer. The next tile is fetched before this one is computed, and copies and arithmetic alternate
in one loop, so that their code is fetched once. An input that is read once bypasses L2 if the call outgrows
it. _common/host/row_estimate.h chooses among whole rows, passes on one core, and parts on several.
"""
