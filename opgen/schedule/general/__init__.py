"""The schedules for calls that no specialised kernel takes. Dtypes and strides are tiling data in them."""
