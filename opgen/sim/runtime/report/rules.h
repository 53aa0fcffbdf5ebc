// Every rule that the simulator checks while a kernel runs. docs/simulator.md lists the same names.
#pragma once

namespace opgen_sim {

struct Rule {
    const char* name;
    const char* fix;
};

namespace rules {

inline constexpr Rule kUbCapacity{"ub-capacity", "use smaller tiles or fewer buffers"};
inline constexpr Rule kSelectScratch{
    "select-scratch",
    "keep all buffers below byte 188416 of UB: subtract 8 KiB from what GetCoreMemSize reports"};
inline constexpr Rule kUbBounds{"ub-bounds", "lower the count, offset or strides, or make the buffer larger"};
inline constexpr Rule kAlignment{"alignment",
                                 "slice the tensor at an offset that is a multiple of that size"};
inline constexpr Rule kParameterRange{"parameter-range",
                                      "keep the value in range, in several calls if need be"};
inline constexpr Rule kOverlap{"overlap", "give the result a buffer of its own"};
inline constexpr Rule kHighLevel{"high-level", "see the constraints on this function's page"};
inline constexpr Rule kSortOrder{"sort-order",
                                 "replace NaN and add 0 before a sort, and merge only sorted queues"};
inline constexpr Rule kCastMode{"cast-mode", "pass one of the modes that this pair takes"};
inline constexpr Rule kCompareMode{"compare-mode", "compare in float, or use the sign of the difference"};

inline constexpr Rule kGmBounds{
    "gm-bounds", "check this core's offset and length, and move a tail with DataCopyPad and its exact bytes"};
inline constexpr Rule kGmPointer{
    "gm-pointer", "pass the kernel live device memory, and call SetGlobalBuffer before using a GlobalTensor"};
inline constexpr Rule kUninitialised{
    "uninitialised",
    "write these bytes first, or leave them out of the count that is stored or read; note that DataCopy "
    "skips a tail under 32 B, and Compare one under 256 B"};
inline constexpr Rule kUnwrittenOutput{
    "unwritten-output", "make the cores cover the whole output; note that DataCopy drops a tail under 32 B"};

inline constexpr Rule kNoInitBuffer{"no-init-buffer",
                                    "call InitBuffer first, and take the tensor from that buffer"};
inline constexpr Rule kUseAfterFree{"use-after-free", "free the tensor after its last use, and only once"};
inline constexpr Rule kLeak{"leak", "end each AllocTensor with a FreeTensor on the same queue"};
inline constexpr Rule kQueueOrder{"queue-order",
                                  "go AllocTensor, EnQue, DeQue, FreeTensor, all on one queue"};
inline constexpr Rule kQueueDepth{"queue-depth", "DeQue before the next EnQue, or raise the queue's depth"};
inline constexpr Rule kQueueEmpty{"queue-exhausted", "free a tensor first, or give InitBuffer more buffers"};
inline constexpr Rule kBufferLimit{
    "buffer-limit", "slice one buffer for several operands, or call FreeAllEvent on a finished queue"};
inline constexpr Rule kOnePipe{"one-pipe", "share one TPipe, or call Destroy on the first"};

inline constexpr Rule kMissingSync{
    "missing-sync",
    "pass the buffer through EnQue and DeQue, or put the named event or barrier between the two"};
inline constexpr Rule kEvent{"event",
                             "follow each SetFlag with exactly one WaitFlag of the same event and id"};
inline constexpr Rule kEventId{"event-id", "use ids 0 to 5, or those from FetchEventID and AllocEventID"};

inline constexpr Rule kVectorFunction{
    "vector-function",
    "keep register calls inside asc_vf_call or __VEC_SCOPE__, and calls on tensors outside"};
inline constexpr Rule kRegisterSpill{"register-limit", "keep fewer values at a time, or split the function"};
inline constexpr Rule kHardwareLoop{
    "hardware-loop", "write for (uint16_t i = 0; i < n; ++i), and use masks and Select in place of branches"};
inline constexpr Rule kUnalignedStream{"unaligned-stream",
                                       "start each contiguous run of loads with LoadUnAlignPre, and end each "
                                       "run of stores with StoreUnAlignPost"};

inline constexpr Rule kThreads{"threads",
                               "start 1 to 2048 threads, and state that many in __launch_bounds__"};
inline constexpr Rule kDataCache{"data-cache",
                                 "pass the total of all buffers as the second value in <<<>>>, or to "
                                 "SetLocalMemorySize, and keep UB within 221184 bytes"};
inline constexpr Rule kThreadRace{
    "thread-race",
    "give each thread bytes of its own, use an atomic, or put asc_syncthreads between the two"};

inline constexpr Rule kCoreRace{
    "core-race", "give each core bytes of its own, or order the cores with SyncAll or a second launch"};
inline constexpr Rule kCacheLine{"cache-line",
                                 "store through DataCopyPad, or give each core whole 64 B lines"};
inline constexpr Rule kSyncAll{
    "sync-all", "declare the kernel __mix__(0, 1), and launch no more blocks than GetCoreNumAiv() reports"};
inline constexpr Rule kSyncWorkspace{"sync-workspace", "zero the workspace before the launch"};
inline constexpr Rule kDeadlock{"deadlock",
                                "let every core reach each barrier, also a core that has no work"};

inline constexpr Rule kLaunch{"launch",
                              "launch 1 to 65535 blocks, built for this chip, and none for empty input"};
inline constexpr Rule kCrash{"crash",
                             "check the pointers, array indices and divisors in the kernel's scalar code"};
inline constexpr Rule kTimeout{"timeout", "make the loop end; if it is only long, raise OPGEN_SIM_TIMEOUT"};
inline constexpr Rule kAssertion{"assertion", "see the condition in the kernel"};
inline constexpr Rule kUnsupported{"unsupported", "run this kernel on a chip; the simulator cannot judge it"};
inline constexpr Rule kSetting{"setting", "correct the environment variable"};

// Rules from above, for a cause that needs another fix.
inline constexpr Rule kHostBounds{kGmBounds.name, "pass a count of bytes that the allocation holds"};
inline constexpr Rule kHostPointer{
    kGmPointer.name, "check the order of dst and src, the kind of the copy, and that the memory is live"};
inline constexpr Rule kHostFree{kGmPointer.name, "free what aclrtMalloc returned, and only once"};
inline constexpr Rule kUndefinedFiller{
    kUninitialised.name,
    "leave the filler out of the count, or pad with a value: isPad counts only with a leftPadding or "
    "rightPadding above 0. OPGEN_SIM_TRUST_FILLER=1 accepts it as copies of the row's first element"};
inline constexpr Rule kOutsideDomain{kHighLevel.name,
                                     "clamp the argument, or replace those lanes with Select"};
inline constexpr Rule kMergeRepeats{kParameterRange.name, "give each merge a call of its own"};
inline constexpr Rule kMergedCounts{kUninitialised.name,
                                    "set ifExhaustedSuspension, and merge sorted queues of defined scores"};
inline constexpr Rule kUndefinedInput{
    kUninitialised.name,
    "fill this GM before the launch. With torch_npu, launch inside RunOpApi: a bare launch overtakes the op "
    "that fills it"};
inline constexpr Rule kUndefinedByRace{kUninitialised.name, kCoreRace.fix};
inline constexpr Rule kUndefinedByCache{kUninitialised.name,
                                        "call DataCacheCleanAndInvalid after the scalar store"};
inline constexpr Rule kOwnCacheLine{kCacheLine.name, kUndefinedByCache.fix};
inline constexpr Rule kMissingBarrier{kMissingSync.name, "put that barrier between the two accesses"};
inline constexpr Rule kUbPointer{kUbBounds.name, "take the pointer from a LocalTensor's GetPhyAddr"};
inline constexpr Rule kRepeatedIndex{kOverlap.name, "give each lane an index of its own, or mask it off"};
inline constexpr Rule kRegisterLimit{kRegisterSpill.name,
                                     "finish a run of unaligned accesses before the next"};
inline constexpr Rule kThreadFunction{
    kVectorFunction.name,
    "start SIMT code with asc_vf_call and a dim3, and keep calls on tensors outside it"};
inline constexpr Rule kThreadBounds{kGmBounds.name, "check the thread's index"};
inline constexpr Rule kThreadDeadlock{kDeadlock.name,
                                      "let every thread reach each barrier, also one that has no work"};
inline constexpr Rule kWideAtomic{kGmPointer.name, "use a 32-bit type in UB"};
inline constexpr Rule kStackOverflow{kCrash.name, "keep large arrays in UB, and do not recurse"};

}  // namespace rules
}  // namespace opgen_sim
