// torch.autocast("npu"), with the policies that torch_npu 2.13 gives ATen's operators.
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

#include <sstream>

#include "cpu_fallback.h"
#include "host_view.h"

// From ATen/autocast_mode.h, which includes all of ATen and would double the time of this build.
namespace at::autocast {
TORCH_API ScalarType get_autocast_dtype(DeviceType device_type);
TORCH_API Tensor cached_cast(ScalarType to_type, const Tensor& arg, DeviceType device_type);
}  // namespace at::autocast

namespace opgen_sim::npu {
namespace {

constexpr const char* kInLowerPrecision =
    "_convolution _convolution.deprecated _scaled_dot_product_flash_attention _thnn_fused_gru_cell "
    "_thnn_fused_lstm_cell addbmm addmm addmv addr baddbmm bmm chain_matmul conv1d conv2d conv3d conv_tbc "
    "conv_transpose1d conv_transpose2d.input conv_transpose3d.input convolution einsum gru_cell "
    "linalg_multi_dot linear lstm_cell matmul mm mv prelu rnn_relu_cell rnn_tanh_cell "
    "scaled_dot_product_attention";
constexpr const char* kInFloat32 =
    "acos asin binary_cross_entropy_with_logits cdist cosh cosine_embedding_loss cosine_similarity dist "
    "erfinv exp expm1 frobenius_norm.dim group_norm hinge_embedding_loss huber_loss kl_div l1_loss "
    "layer_norm log log10 log1p log2 logsumexp margin_ranking_loss mse_loss multi_margin_loss "
    "multilabel_margin_loss native_layer_norm nll_loss nll_loss2d norm.Scalar norm.ScalarOpt_dim "
    "nuclear_norm nuclear_norm.dim pdist poisson_nll_loss pow.Scalar pow.Tensor_Scalar pow.Tensor_Tensor "
    "reciprocal renorm rsqrt sinh smooth_l1_loss soft_margin_loss softplus tan triplet_margin_loss";
constexpr const char* kWithFloat32ByDefault =
    "cumprod cumsum linalg_matrix_norm linalg_matrix_norm.str_ord linalg_vector_norm log_softmax.int prod "
    "prod.dim_int softmax.int sum sum.dim_IntList";
constexpr const char* kInWidest =
    "addcdiv addcmul atan2 bilinear cross dot grid_sampler index_put scatter_add tensordot";

constexpr c10::DispatchKey kAutocastKey = c10::DispatchKey::AutocastPrivateUse1;

at::ScalarType LowerPrecision() { return at::autocast::get_autocast_dtype(c10::kPrivateUse1); }

bool IsEligible(const at::Tensor& tensor) {
    return tensor.is_privateuseone() && tensor.is_floating_point() && tensor.scalar_type() != at::kDouble;
}

void CallWithCasts(const c10::OperatorHandle& op, torch::jit::Stack* stack, at::ScalarType dtype) {
    const c10::impl::ExcludeDispatchKeyGuard no_autocast(kAutocastKey);
    for (auto value = stack->end() - op.schema().arguments().size(); value != stack->end(); ++value) {
        *value = MapTensors(*value, [&](const at::Tensor& tensor) {
            return at::autocast::cached_cast(dtype, tensor, c10::kPrivateUse1);
        });
    }
    op.callBoxed(stack);
}

void InLowerPrecision(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
    CallWithCasts(op, stack, LowerPrecision());
}

void InFloat32(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
    CallWithCasts(op, stack, at::kFloat);
}

void WithFloat32ByDefault(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
    const c10::impl::ExcludeDispatchKeyGuard no_autocast(kAutocastKey);
    const auto arguments = stack->end() - op.schema().arguments().size();
    c10::IValue& dtype = arguments[*op.schema().argumentIndexWithName("dtype")];
    if (dtype.isNone() && IsEligible(arguments->toTensor())) dtype = at::kFloat;
    op.callBoxed(stack);
}

void InWidest(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
    at::ScalarType widest = LowerPrecision();
    for (const c10::IValue& value : torch::jit::last(*stack, op.schema().arguments().size())) {
        ForEachTensor(value, [&](const at::Tensor& tensor) {
            if (!IsEligible(tensor) || widest == at::kFloat) return;
            TORCH_CHECK(tensor.scalar_type() == at::kFloat || tensor.scalar_type() == widest,
                        "Unexpected floating ScalarType in at::autocast::prioritize");
            widest = tensor.scalar_type();
        });
    }
    CallWithCasts(op, stack, widest);
}

void Banned(const c10::OperatorHandle&, torch::jit::Stack*) {
    TORCH_CHECK(false,
                "binary_cross_entropy and BCELoss are unsafe to autocast. Use the forms that take logits.");
}

template <void (*kKernel)(const c10::OperatorHandle&, torch::jit::Stack*)>
void RegisterPolicy(torch::Library& library, const char* names) {
    std::istringstream words(names);
    for (std::string name; words >> name;) {
        library.impl(name.c_str(), torch::CppFunction::makeFromBoxedFunction<kKernel>());
    }
}

}  // namespace

TORCH_LIBRARY_IMPL(_, AutocastPrivateUse1, m) {
    if (!c10::Dispatcher::singleton().hasBackendFallbackForDispatchKey(kAutocastKey)) {
        m.fallback(torch::CppFunction::makeFallthrough());
    }
}

TORCH_LIBRARY_IMPL(aten, AutocastPrivateUse1, m) {
    RegisterPolicy<InLowerPrecision>(m, kInLowerPrecision);
    RegisterPolicy<InFloat32>(m, kInFloat32);
    RegisterPolicy<WithFloat32ByDefault>(m, kWithFloat32ByDefault);
    RegisterPolicy<InWidest>(m, kInWidest);
    RegisterPolicy<Banned>(m, "binary_cross_entropy");
}

}  // namespace opgen_sim::npu
