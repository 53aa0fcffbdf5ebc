// How an operator registers its infershape and tiling functions.
#pragma once

// Operators count on the vendor's header for these.
#include <limits>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "exe_graph/runtime/infer_datatype_context.h"
#include "exe_graph/runtime/infer_shape_context.h"
#include "exe_graph/runtime/tiling_context.h"
#include "opgen_sim/calls/types.h"
#include "securec.h"

namespace opgen_sim::cann {

template <typename Context>
struct HostFunction {
    ge::graphStatus (*run)(Context*) = nullptr;
    Site site{};  // where it was registered
};

struct HostFunctions {
    HostFunction<gert::InferShapeContext> infer_shape;
    HostFunction<gert::InferDataTypeContext> infer_dtype;
    HostFunction<gert::TilingContext> tiling;
    HostFunction<gert::TilingParseContext> tiling_parse;
    std::shared_ptr<void> (*new_compile_info)() = nullptr;
    std::vector<int32_t> infer_value_inputs;
    std::vector<int32_t> tiling_value_inputs;
};

HostFunctions& HostFunctionsOf(const std::string& op);

}  // namespace opgen_sim::cann

namespace gert {

class OpImplRegisterV2 {
public:
    using InferShapeKernelFunc = ge::graphStatus (*)(InferShapeContext*);
    using InferDataTypeKernelFunc = ge::graphStatus (*)(InferDataTypeContext*);
    using TilingKernelFunc = ge::graphStatus (*)(TilingContext*);
    using TilingParseFunc = ge::graphStatus (*)(TilingParseContext*);

    explicit OpImplRegisterV2(const char* op) : functions_(&opgen_sim::cann::HostFunctionsOf(op)) {}

    OpImplRegisterV2& InferShape(InferShapeKernelFunc function, OPGEN_SIM_SITE);
    OpImplRegisterV2& InferDataType(InferDataTypeKernelFunc function, OPGEN_SIM_SITE);
    OpImplRegisterV2& Tiling(TilingKernelFunc function, size_t max_tiling_bytes = 2048, OPGEN_SIM_SITE);
    OpImplRegisterV2& InputsDataDependency(std::initializer_list<int32_t> inputs);
    OpImplRegisterV2& TilingInputsDataDependency(std::initializer_list<int32_t> inputs);

    template <typename CompileInfo>
    OpImplRegisterV2& TilingParse(TilingParseFunc function, OPGEN_SIM_SITE)
    {
        functions_->tiling_parse = {function, site};
        functions_->new_compile_info = [] { return std::shared_ptr<void>(new CompileInfo()); };
        return *this;
    }

private:
    opgen_sim::cann::HostFunctions* functions_;
};

}  // namespace gert

#define OPGEN_SIM_IMPL_OP(op, role) \
    [[maybe_unused]] static ::gert::OpImplRegisterV2 opgen_sim_##role##_##op = ::gert::OpImplRegisterV2(#op)
#define IMPL_OP(op) OPGEN_SIM_IMPL_OP(op, all)
#define IMPL_OP_INFERSHAPE(op) OPGEN_SIM_IMPL_OP(op, infershape)
#define IMPL_OP_OPTILING(op) OPGEN_SIM_IMPL_OP(op, tiling)
