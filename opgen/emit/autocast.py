"""What torch.autocast does to an operator's tensors, and the kernel that does it."""

from opgen.dtypes import Dtype
from opgen.emit import literals
from opgen.emit.routes import route
from opgen.spec.model import Autocast, Spec
from opgen.spec.schema import ArgumentType

# These have a `dtype` argument, which autocast sets where the caller has not.
_SETS_DTYPE = "cumprod cumsum linalg_norm linalg_vector_norm log_softmax prod softmax sum".split()
# torch_npu's policies. Some functions, such as square, have one through the operators that they call.
OF_ATEN = {
    Autocast.LOWER: (
        "addmm addmv addr baddbmm bmm conv1d conv2d conv3d einsum linalg_matmul linear matmul mm mv prelu"
    ).split(),
    Autocast.FLOAT32: [
        *_SETS_DTYPE,
        *(
            "acos arccos arcsin asin binary_cross_entropy_with_logits cdist cosh cosine_embedding_loss "
            "cosine_similarity cross_entropy dist erfinv exp expm1 gaussian_nll_loss group_norm "
            "hinge_embedding_loss huber_loss kl_div l1_loss layer_norm log log10 log1p log2 logsumexp "
            "margin_ranking_loss mse_loss multi_margin_loss multilabel_soft_margin_loss nll_loss norm "
            "normalize pairwise_distance poisson_nll_loss pow reciprocal renorm rsqrt sinh smooth_l1_loss "
            "soft_margin_loss softmin softplus square tan triplet_margin_loss"
        ).split(),
    ],
    Autocast.PROMOTE: "addcdiv addcmul arctan2 atan2 cross dot grid_sample index_put scatter_add".split(),
}
_POLICIES = {name: policy for policy, names in OF_ATEN.items() for name in names}
_IN_CPP = {Autocast.LOWER: "kLower", Autocast.FLOAT32: "kFloat32", Autocast.PROMOTE: "kPromote"}
_TARGETS = (Dtype.FLOAT32, Dtype.FLOAT16, Dtype.BFLOAT16)


def autocast_policy(spec: Spec) -> Autocast:
    if spec.autocast:
        return spec.autocast
    found = route(spec)
    return _POLICIES.get(found.aten, Autocast.NONE) if found else Autocast.NONE


def _dtype_to_set(spec: Spec) -> int | None:
    """The position of a `dtype` argument that gives a float32 result without a cast."""
    found = None if spec.autocast else route(spec)
    if not found or found.aten not in _SETS_DTYPE or "dtype" not in found.parameters:
        return None
    argument = spec.schema.arguments[at := found.parameters.index("dtype")]
    takes_float32 = Dtype.FLOAT32 in spec.arg_dtypes.get(argument.name, spec.dtypes)
    return at if argument.type is ArgumentType.DTYPE and argument.optional and takes_float32 else None


def autocast_kernel(spec: Spec, names: list[str]) -> str:
    """The C++ that makes it, or "" if autocast passes the operator by. `names` are its arguments' there."""
    policy = autocast_policy(spec)
    arguments = zip(spec.schema.arguments, names, strict=False)
    tensors = [
        name
        for argument, name in arguments
        if (argument.is_tensor or argument.is_tensor_list) and argument.name not in spec.arg_dtypes
    ]
    listed = [dtype for dtype in _TARGETS if dtype in spec.dtypes]
    if policy is Autocast.NONE or not tensors or not listed:
        return ""
    if (at := _dtype_to_set(spec)) is not None:
        return f"opgen::Float32ByDefaultKernel({tensors[0]}, {names[at]})"
    dtypes = literals.braced(map(literals.dtype, listed))
    return f"opgen::AutocastKernel(opgen::Autocast::{_IN_CPP[policy]}, {literals.braced(tensors)}, {dtypes})"
