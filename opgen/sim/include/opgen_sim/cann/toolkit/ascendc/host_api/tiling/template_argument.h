// Tiling keys that select a template instance of the kernel.
//
// The host packs a key from the declaration alone. The build reads the declaration and the selection from
// the kernel's preprocessed text (see cann_keys.py), for which the macros stay undefined.
#pragma once

#include <cstdint>

#define ASCENDC_TPL_AIV_ONLY 0
#define ASCENDC_TPL_AIC_ONLY 1
#define ASCENDC_TPL_MIX_AIV_1_0 4
#define ASCENDC_TPL_MIX_AIC_1_0 5
#define ASCENDC_TPL_MIX_AIC_1_1 6
#define ASCENDC_TPL_MIX_AIC_1_2 7

#define ASCENDC_TPL_1_BW 1
#define ASCENDC_TPL_2_BW 2
#define ASCENDC_TPL_4_BW 4
#define ASCENDC_TPL_8_BW 8

#define ASCENDC_TPL_UI_RANGE 0
#define ASCENDC_TPL_UI_LIST 1
#define ASCENDC_TPL_UI_MIX 2

constexpr uint64_t INVALID_TILING_KEY = UINT64_MAX;

#if defined(ASCENDC_TPL_PRE)
#elif defined(ASCENDC_TPL_KERNEL)

#define ASCENDC_TPL_ARGS_DECL(...)
#define ASCENDC_TPL_SEL(...)

#else

#include <vector>

namespace AscendC {
}  // namespace AscendC

namespace opgen_sim::cann {

struct KeyField {
    const char* name;
    int bits;
    bool stores_index;             // a UINT field, whose values begin with their mode
    std::vector<uint64_t> values;  // as the source lists them
};

uint64_t PackTilingKey(const std::vector<KeyField>& fields, std::initializer_list<uint64_t> values);

}  // namespace opgen_sim::cann

// These tie a field to a tensor's dtype. They are no value that a key can hold.
#define ASCENDC_TPL_INPUT(index) (100000000 + (index))
#define ASCENDC_TPL_OUTPUT(index) (900000000 + (index))

#define OPGEN_SIM_KEY_FIELD(name, bits, stores_index, ...) \
    {                                                      \
        name, bits, stores_index, { __VA_ARGS__ }          \
    }
#define ASCENDC_TPL_UINT_DECL(name, bits, ...) OPGEN_SIM_KEY_FIELD(#name, bits, true, __VA_ARGS__)
#define ASCENDC_TPL_BOOL_DECL(name, ...) OPGEN_SIM_KEY_FIELD(#name, 1, false, __VA_ARGS__)
#define ASCENDC_TPL_DTYPE_DECL(name, ...) OPGEN_SIM_KEY_FIELD(#name, 8, false, __VA_ARGS__)
#define ASCENDC_TPL_DATATYPE_DECL(name, ...) OPGEN_SIM_KEY_FIELD(#name, 8, false, __VA_ARGS__)
#define ASCENDC_TPL_FORMAT_DECL(name, ...) OPGEN_SIM_KEY_FIELD(#name, 8, false, __VA_ARGS__)
#define ASCENDC_TPL_KERNEL_TYPE_DECL(name, ...) OPGEN_SIM_KEY_FIELD(#name, 8, false, __VA_ARGS__)
#define ASCENDC_TPL_ARGS_DECL(op, ...) \
    static const std::vector<::opgen_sim::cann::KeyField> g_tilingDeclareParams { __VA_ARGS__ }
#define ASCENDC_TPL_SEL(...)

#define GET_TPL_TILING_KEY(...) ::opgen_sim::cann::PackTilingKey(g_tilingDeclareParams, {__VA_ARGS__})
#define ASCENDC_TPL_SEL_PARAM(context, ...) (void)(context)->SetTilingKey(GET_TPL_TILING_KEY(__VA_ARGS__))

#endif
