// The dispatcher kernels of an operator that draws random numbers.
#pragma once

#include "_common/host/torch_op.h"

namespace opgen {

struct RandomOp {
    // Adds a result for each draw of the call: a tensor of its shape, whose dtype tells the width of the
    // bits.
    void (*inferDraws)(Inference&);
    int arguments;  // before the bits
    int mostDraws;
    const char* bitsName;  // of the operator that draws them
};

// Draws the bits, and calls the deterministic operator of this name with them.
torch::CppFunction DrawingKernel(const RandomOp& op, const char* name, const char* overload = "");
// For (Tensor like, SymInt[] size) -> Tensor, on the NPU and Meta.
torch::CppFunction RandomBitsKernel();
// A loop over the batch would ignore vmap's `randomness`.
torch::CppFunction RefuseVmapKernel();

void DefineRandom(torch::Library& library, const char* schema);

}  // namespace opgen
