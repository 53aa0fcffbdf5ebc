// GET_TPL_TILING_KEY. cann_keys.py packs the kernel's keys on its own, as CANN's build does.
#include <algorithm>

#include "ascendc/host_api/tiling/template_argument.h"
#include "faults.h"

namespace opgen_sim::cann {
namespace {

std::vector<uint64_t> DeclaredValues(const KeyField& field)
{
    const std::vector<uint64_t>& listed = field.values;
    if (listed.at(0) == ASCENDC_TPL_UI_LIST) {
        return {listed.begin() + 1, listed.end()};
    }
    std::vector<uint64_t> values;
    size_t next = 2;
    for (uint64_t range = 0; range < listed.at(1); ++range, next += 2) {
        for (uint64_t value = listed.at(next); value <= listed.at(next + 1); ++value) {
            values.push_back(value);
        }
    }
    if (listed[0] == ASCENDC_TPL_UI_MIX) {
        values.insert(values.end(), listed.begin() + next, listed.end());
    }
    return values;
}

}  // namespace

uint64_t PackTilingKey(const std::vector<KeyField>& fields, std::initializer_list<uint64_t> values)
{
    if (values.size() != fields.size()) {
        Break(rules::kTilingKey,
              Format("GET_TPL_TILING_KEY is given %zu values for %zu fields", values.size(), fields.size()));
    }
    uint64_t key = 0;
    int shift = 0;
    const uint64_t* value = values.begin();
    for (const KeyField& field : fields) {
        const std::vector<uint64_t> declared = field.stores_index ? DeclaredValues(field) : field.values;
        const auto found = std::find(declared.begin(), declared.end(), *value);
        if (found == declared.end()) {
            Break(rules::kTilingKey,
                  Format("the key's field %s is not declared with the value %lu", field.name, *value));
        }
        key |= (field.stores_index ? uint64_t(found - declared.begin()) : *value) << shift;
        shift += field.bits;
        ++value;
    }
    return key;
}

}  // namespace opgen_sim::cann
