// The dispatcher kernels of operators that have a policy under torch.autocast.
#pragma once

#include <torch/library.h>

#include <initializer_list>

#include "_common/tiling/dtype.h"

namespace opgen {

enum class Autocast {
    kLower,    // to the dtype that autocast was given
    kFloat32,  // to float32
    kPromote,  // to the widest among that dtype and the tensors'
};

// Casts the floats among these arguments, unless the policy picks a dtype that is not listed.
torch::CppFunction AutocastKernel(Autocast policy, std::initializer_list<int> tensorArguments,
                                  std::initializer_list<Dtype> listed);

// As for sum and softmax: where the tensor is a float, a dtype that is left out becomes float32.
torch::CppFunction Float32ByDefaultKernel(int tensorArgument, int dtypeArgument);

}  // namespace opgen
