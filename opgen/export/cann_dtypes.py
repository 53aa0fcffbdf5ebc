"""What CANN calls each dtype."""

from opgen.dtypes import AnyDtype, Dtype, WideDtype

_UNLIKE_PYTORCH: dict[AnyDtype, str] = {
    Dtype.FLOAT32: "DT_FLOAT",
    Dtype.BFLOAT16: "DT_BF16",
    WideDtype.FLOAT64: "DT_DOUBLE",
}


def graph_name(dtype: AnyDtype) -> str:
    """The member of ge::DataType."""
    return _UNLIKE_PYTORCH.get(dtype, f"DT_{dtype.value.upper()}")


def stored_name(dtype: AnyDtype) -> str:
    """The same value, in the enum that the graph engine's and the AI CPU's code share."""
    return f"Stored::k{dtype.value.capitalize()}"
