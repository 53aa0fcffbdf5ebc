// What a kernel may ask about the core that runs it, and how it prints or gives up.
#pragma once

#include "opgen_sim/calls/types.h"

namespace opgen_sim {

namespace builtins {
extern int64_t block_idx;
extern int64_t block_num;
}  // namespace builtins

// What a kernel's declaration says about its cores. kUnknown: nothing, or it is in another file.
enum class KernelKind { kUnknown, kVector, kMixVector, kWithCube };

// The older way to say so, from inside the kernel.
void DeclareKernelKind(KernelKind kind, Call call);

int64_t ModelledCycle(Call call);
void SetFloatSaturation(bool on, Call call);
bool FloatSaturation(Call call);
void ResetCoreRegisters(Call call);

enum class ControlBit { kFloatsOverflow = 48, kCastsWrap = 59, kIgnoresCastTraits = 60 };
void SetControlBit(ControlBit bit, int64_t value, Call call);
bool GetControlBit(ControlBit bit, Call call);

void DumpUb(const UbRef& tensor, DType type, int64_t label, int64_t count, Call call);
void DumpGm(const GmRef& tensor, DType type, int64_t label, int64_t count, Call call);

[[noreturn]] void FailAssertion(const char* condition, Call call);

}  // namespace opgen_sim

// Whether OPGEN_EXPLICIT_SYNC is 1 where this is expanded: the source then claims to need no auto-sync.
#define OPGEN_SIM_STATES_OWN_ORDER (OPGEN_SIM_EXPANDED(OPGEN_EXPLICIT_SYNC)[0] == '1')
// Whether it is 0 or 1 there, as in every generated kernel.
#define OPGEN_SIM_IS_GENERATED (OPGEN_SIM_EXPANDED(OPGEN_EXPLICIT_SYNC)[1] == '\0')
#define OPGEN_SIM_EXPANDED(name) OPGEN_SIM_QUOTED(name)
#define OPGEN_SIM_QUOTED(text) #text
