// The Ascend C kernel API, as the simulator implements it.
//
// The headers under opgen_sim/ascendc/ hold the signatures and the compile-time rules. They hand each call
// to the prebuilt library through opgen_sim/calls/, so that kernels compile quickly without optimisation.
#ifndef OPGEN_SIM_KERNEL_OPERATOR_H
#define OPGEN_SIM_KERNEL_OPERATOR_H

#include "opgen_sim/ascendc/arithmetic.h"
#include "opgen_sim/ascendc/builtins.h"
#include "opgen_sim/ascendc/cast.h"
#include "opgen_sim/ascendc/compare_select.h"
#include "opgen_sim/ascendc/copy.h"
#include "opgen_sim/ascendc/debug.h"
#include "opgen_sim/ascendc/language.h"
#include "opgen_sim/ascendc/pipe.h"
#include "opgen_sim/ascendc/precision.h"
#include "opgen_sim/ascendc/rearrange.h"
#include "opgen_sim/ascendc/reduce.h"
#include "opgen_sim/ascendc/scalar.h"
#include "opgen_sim/ascendc/scalar_cast.h"
#include "opgen_sim/ascendc/sort.h"
#include "opgen_sim/ascendc/sync.h"
#include "opgen_sim/ascendc/tensor.h"
#include "opgen_sim/ascendc/ub_arrays.h"
#include "opgen_sim/launch.h"

#if __NPU_ARCH__ == 2201
#include "opgen_sim/ascendc/high_level.h"
#else
#include "opgen_sim/ascendc/control.h"
#include "opgen_sim/reg/arithmetic.h"
#include "opgen_sim/reg/cast.h"
#include "opgen_sim/reg/function.h"
#include "opgen_sim/reg/inexact.h"
#include "opgen_sim/reg/load.h"
#include "opgen_sim/reg/masks.h"
#include "opgen_sim/reg/rearrange.h"
#include "opgen_sim/reg/store.h"
#include "opgen_sim/reg/unaligned.h"
#include "opgen_sim/simt/cpp_api.h"
#endif

#endif
