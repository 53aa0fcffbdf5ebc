// Launching a stage that sums weighted rows of a table.
#pragma once

#include "_common/host/stage.h"
#include "_common/tiling/bag_layout.h"

namespace opgen {

// The places of a stage's inputs. All but the rows may be kNone.
struct BagInputs {
    int rows;
    int weights;
    int signs;  // the mask is where these are not negative
    int addend;
    BagMask mask;
};

// False, with nothing launched, unless the rows are long, the bags small, and the signs those of the indices.
bool SumBags(const TorchCall& call, const rows::Domain& domain, const std::vector<TensorPart>& inputs,
             const TensorPart& result, const BagInputs& places);

// As LaunchRows, whose kernels hold a whole bag in UB, and so copy only short pieces of its rows.
template <int kRows, int kWeights, int kSigns, int kAddend, BagMask kMask>
std::vector<TensorPart> LaunchBags(rows::Prepare prepare, const TorchCall& call, const rows::Domain& domain,
                                   std::vector<TensorPart> inputs, const std::vector<TensorPart>& outputs)
{
    if (SumBags(call, domain, inputs, outputs[0], {kRows, kWeights, kSigns, kAddend, kMask})) {
        return {};
    }
    return LaunchRows(prepare, call, domain, std::move(inputs), outputs);
}

}  // namespace opgen
