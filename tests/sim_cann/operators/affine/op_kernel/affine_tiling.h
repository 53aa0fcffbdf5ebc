#pragma once

#include "ascendc/host_api/tiling/template_argument.h"

namespace AffineOp {

struct Tiling {
    int64_t count;
    int64_t per_core;
    int64_t scale;
    // The kernel ignores these. They show what the attributes were.
    int64_t last_size;
    float gain;
    int32_t flag;
};

}  // namespace AffineOp

#define LARGE_TILE 256

ASCENDC_TPL_ARGS_DECL(Affine, ASCENDC_TPL_UINT_DECL(kTile, 2, ASCENDC_TPL_UI_LIST, LARGE_TILE, 64, 8),
                      ASCENDC_TPL_BOOL_DECL(kHasBias, 0, 1),
                      ASCENDC_TPL_DATATYPE_DECL(T, C_DT_FLOAT, C_DT_INT32, ASCENDC_TPL_INPUT(1)));
ASCENDC_TPL_SEL(ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_BOOL_SEL(kHasBias, 0, 1),
                                     ASCENDC_TPL_UINT_SEL(kTile, ASCENDC_TPL_UI_LIST, 64, LARGE_TILE),
                                     ASCENDC_TPL_DATATYPE_SEL(T, C_DT_FLOAT, C_DT_INT32),
                                     ASCENDC_TPL_KERNEL_TYPE_SEL(ASCENDC_TPL_AIV_ONLY)));
