// Timing a launch while computing only a sample of it. docs/tuning.md says what that assumes.
//
// Every block still runs its kernel's C++ and records every instruction. But an instruction may be skipped,
// which leaves its result undefined. Where such a value would steer the kernel, the usual check on undefined
// values stops the launch, and whoever asked for the time asks again with more computed.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "opgen_sim/calls/sampling.h"

namespace opgen_sim {

struct Core;
struct GmRows;
struct Launch;

namespace timing {
struct VectorWork;
}

namespace sampling {

// What is computed beside the sample. kIndices is all that does not stem from a repeated tensor.
enum class Computes { kSample, kIndices, kAll };

// OPGEN_SIM_COMPUTE, which is read anew at each call.
Computes Asked();

void StartLaunch(const Launch& launch);

// Whether the running launch may skip instructions.
extern bool is_on;

// Whether to skip an instruction whose sources start at these bytes of UB.
bool Skips(Core& core, std::initializer_list<int64_t> sources);
bool Skips(Core& core, const timing::VectorWork& work);

// Marks what a skipped instruction would have written.
void Forget(Core& core, int64_t address, int64_t bytes);
void Forget(Core& core, const timing::VectorWork& work);

// These also do all that a skipped copy has to, but for recording it. `pitch` is that of the rows in UB.
bool SkipsLoad(Core& core, const GmRows& source, int64_t ub_address, int64_t ub_bytes);
bool SkipsStore(Core& core, const GmRows& target, int64_t ub_address, int64_t pitch, bool is_atomic);

// Gives the scalar at this byte of UB, or else what the sample suggests. False if it suggests nothing.
bool ReadScalar(Core& core, void* value, int64_t address, int bytes, ScalarKind kind);

void ForgetVectorFunctions();
void NoteEndOfVectorFunction(Core& core);

}  // namespace sampling
}  // namespace opgen_sim
