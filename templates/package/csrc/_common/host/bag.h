// Launching a stage that sums weighted rows of a table.
#pragma once

#include "_common/host/stage.h"
#include "_common/tiling/bag_layout.h"

namespace opgen {

// The places of a stage's inputs. All but the first rows may be kNone.
struct BagInputs {
    int rows[2];
    int weights;
    int signs;  // the mask is where these are not negative
    int addends[2];
    BagMask mask;
};

// False, with nothing launched, unless the rows fill blocks, the bags are small, and the signs are those of a
// table's indices.
bool SumBags(const TorchCall& call, const rows::Domain& domain, const std::vector<TensorPart>& inputs,
             const TensorPart& result, BagInputs places);

// As the other launcher, whose kernels hold a whole bag in UB, and so copy only short pieces of its rows.
template <int kRows, int kOtherRows, int kWeights, int kSigns, int kAddend, int kOtherAddend, BagMask kMask,
          decltype(&LaunchRows) kOtherwise = LaunchRows>
std::vector<TensorPart> LaunchBags(rows::Prepare prepare, const TorchCall& call, const rows::Domain& domain,
                                   std::vector<TensorPart> inputs, const std::vector<TensorPart>& outputs)
{
    if (SumBags(call, domain, inputs, outputs[0],
                {{kRows, kOtherRows}, kWeights, kSigns, {kAddend, kOtherAddend}, kMask})) {
        return {};
    }
    return kOtherwise(prepare, call, domain, std::move(inputs), outputs);
}

}  // namespace opgen
