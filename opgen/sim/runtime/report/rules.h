// Every rule that the simulator checks while a kernel runs.
//
// The comment above a rule says what breaks it. tools/simulator_tables.py copies it into
// docs/reference/simulator-rules.md.
#pragma once

namespace opgen_sim {

struct Rule {
    const char* name;
    const char* fix;
};

namespace rules {

// Buffers exceed their pool, or UB: 196,608 B on dav-2201 and 253,952 B on dav-3510.
inline constexpr Rule kUbCapacity{"ub-capacity", "use smaller tiles or fewer buffers"};
// On dav-2201, Select runs in mode 1 or 2 while a buffer reaches into the top 8 KiB of UB. Source: Select's
// page.
inline constexpr Rule kSelectScratch{
    "select-scratch",
    "keep all buffers below byte 188416 of UB: subtract 8 KiB from what GetCoreMemSize reports"};
// An access passes a LocalTensor's end, rounded up to 32 B, or a reduction's work area is too small. A
// register store or gather must stay in its pointer's tensor in every active lane. A register load must only
// start there, and its lanes past the end are undefined. Source: npuchk's ErrorRead3 and ErrorWrite2;
// ReduceMax's page.
inline constexpr Rule kUbBounds{"ub-bounds", "lower the count, offset or strides, or make the buffer larger"};
// An operand is off a 32 B boundary, or a Gather offset is off its element size. MrgSort's queues need 8 B.
// Sort32 needs 32 B: the 128 B and 256 B on its page are taken for the sizes of a repeat, since Sort passes
// on tensors of which it asks 32 B.
inline constexpr Rule kAlignment{"alignment",
                                 "slice the tensor at an offset that is a multiple of that size"};
// A count, mask, repeat, stride, length, padding or shift is out of range. On dav-3510, so is a count of 0.
// Sort32 takes up to 255 groups of 32. MrgSort takes 2 to 4 queues of up to 4,095 records, and several
// repeats need four adjacent queues of one length and no suspension.
inline constexpr Rule kParameterRange{"parameter-range",
                                      "keep the value in range, in several calls if need be"};
// A dst shares bytes with a source, other than lane for lane where the instruction allows it, or a Scatter
// has one index twice. Sorts and high-level functions allow no overlap, even with their temporary, but Trunc
// and Round may work in place. Source: the API's general constraints, and each function's page.
inline constexpr Rule kOverlap{"overlap", "give the result a buffer of its own"};
// A high-level function gets too small a temporary, or a shape, step or argument that it does not take. A
// form without a temporary uses the UB that the TPipe has not handed out. Beside those in the table of
// temporaries, Exp needs 3 repeats for float and 4 for half, Fmod 1 and 8, Xor 1, and Power 4 and 14, or 6
// for int32. A scalar adds one to Power's for float and int32. With `isReuseSource` on float, Sin, Cos and
// Exp need 2, and leave the source undefined. Broadcast needs what `GetBroadCastMaxMinTmpSize` gives. A full
// Sort needs 8 B for each score, as `GetSortTmpSize` gives. Sin, Cos, Tan, Asinh and Acosh take magnitudes up
// to 65,504, and Asin and Acos up to 1; other lanes are undefined. Arange needs a step of 0 or more.
// Broadcast takes one or two dimensions, and along axis 0 only rows of a multiple of 32 B. Fill must come
// before InitBuffer, and the next load needs an `MTE3_MTE2` event. Source: each function's page;
// `GetSinMaxMinTmpSize` and its likes.
inline constexpr Rule kHighLevel{"high-level", "see the constraints on this function's page"};
// A sort's result that has no documented order reaches GM or a scalar read. That is the whole repeat if a
// score is NaN or undefined or a queue is out of order, the records of the zeros if both -0 and +0 occur, and
// the two reserved bytes beside a half score.
inline constexpr Rule kSortOrder{"sort-order",
                                 "replace NaN and add 0 before a sort, and merge only sorted queues"};
// Cast gets a rounding mode that its pair of types lacks. A constant mode fails the build instead, except in
// a hand-written operator folder. With g++ the assembler refuses it, so `-fsyntax-only` does not. Source:
// Cast's page.
inline constexpr Rule kCastMode{"cast-mode", "pass one of the modes that this pair takes"};
// On dav-2201, int32 is compared other than by EQ.
inline constexpr Rule kCompareMode{"compare-mode", "compare in float, or use the sign of the difference"};

// An access leaves its tensor, even by a byte, or an offset lands in another tensor. A SIMT thread may touch
// only the tensors that its arguments, or addresses that it has loaded, point into. Source: the pages of
// DataCopy and DataCopyPad; npuchk's ErrorRead3 and ErrorWrite2.
inline constexpr Rule kGmBounds{
    "gm-bounds", "check this core's offset and length, and move a tail with DataCopyPad and its exact bytes"};
// A null, host or freed pointer is used as GM.
inline constexpr Rule kGmPointer{
    "gm-pointer", "pass the kernel live device memory, and call SetGlobalBuffer before using a GlobalTensor"};
// An undefined bit reaches GM, a scalar read, a SIMT thread, a Gather offset or a GatherMask pattern. Fresh
// buffers, each AllocTensor, work areas, temporaries, unwritten GM, and GM that another core wrote with no
// barrier in between are undefined. So are registers at the start of a vector function, and GetMrgSortResult
// unless MrgSort had `ifExhaustedSuspension`. Masks, logic and shifts are tracked bit by bit, and Select
// passes on only the lane that it chooses. Source: npuchk's ErrorRead2, which is only a warning there.
inline constexpr Rule kUninitialised{
    "uninitialised",
    "write these bytes first, or leave them out of the count that is stored or read; note that DataCopy "
    "skips a tail under 32 B, and Compare one under 256 B"};
// The host reads bytes of a kernel's output that nothing wrote. Source: DataCopy's page, for the length that
// it rounds down.
inline constexpr Rule kUnwrittenOutput{
    "unwritten-output", "make the cores cover the whole output; note that DataCopy drops a tail under 32 B"};

// A queue, TBuf or LocalTensor has no memory behind it. Source: npuchk's ErrorRead1 and ErrorWrite1.
inline constexpr Rule kNoInitBuffer{"no-init-buffer",
                                    "call InitBuffer first, and take the tensor from that buffer"};
// A tensor is used or freed after FreeTensor or Reset.
inline constexpr Rule kUseAfterFree{"use-after-free", "free the tensor after its last use, and only once"};
// A tensor is never freed.
inline constexpr Rule kLeak{"leak", "end each AllocTensor with a FreeTensor on the same queue"};
// A tensor is used while it is queued or is given to another queue, or DeQue meets an empty queue. Source:
// npuchk's ErrorBuffer3.
inline constexpr Rule kQueueOrder{"queue-order",
                                  "go AllocTensor, EnQue, DeQue, FreeTensor, all on one queue"};
// A queue gets more EnQues than its depth.
inline constexpr Rule kQueueDepth{"queue-depth", "DeQue before the next EnQue, or raise the queue's depth"};
// A queue gets more AllocTensors than it has buffers.
inline constexpr Rule kQueueEmpty{"queue-exhausted", "free a tensor first, or give InitBuffer more buffers"};
// There are over 64 buffers, or over 8 queue buffers in use at one position.
inline constexpr Rule kBufferLimit{
    "buffer-limit", "slice one buffer for several operands, or call FreeAllEvent on a finished queue"};
// A second TPipe is made. Source: the page of TPipe's constructor.
inline constexpr Rule kOnePipe{"one-pipe", "share one TPipe, or call Destroy on the first"};

// Two accesses touch the same UB or GM bytes, one of them writes, and no queue, event or barrier orders them.
// Barriers inside the vendor's library calls do not count. Within a vector function, a load after a store
// gives undefined lanes unless a LocalMemBar lies between them or both use one register. There a store after
// a load is a fault unless its value comes from that load, and a store after a store unless its value comes
// from a load that a barrier puts after the first.
inline constexpr Rule kMissingSync{
    "missing-sync",
    "pass the buffer through EnQue and DeQue, or put the named event or barrier between the two"};
// A flag is set twice, never set, or left set.
inline constexpr Rule kEvent{"event",
                             "follow each SetFlag with exactly one WaitFlag of the same event and id"};
// An event has one of the reserved ids, 6 and 7.
inline constexpr Rule kEventId{"event-id", "use ids 0 to 5, or those from FetchEventID and AllocEventID"};

// A register call is outside a vector function, a SIMT function or call is outside a thread, or a call on
// tensors is inside either.
inline constexpr Rule kVectorFunction{
    "vector-function",
    "keep register calls inside asc_vf_call or __VEC_SCOPE__, and calls on tensors outside"};
// Over 4 unaligned loads or stores are in progress. Over 32 RegTensors or 8 MaskRegs live at once give a
// warning. Liveness follows program order, although the vendor's compiler may reorder, and needs further
// registers for 64-bit types and exact algorithms.
inline constexpr Rule kRegisterSpill{"register-limit", "keep fewer values at a time, or split the function"};
// A warning: the chip would run a loop of a vector function in software. A hardware loop has the form in the
// fix, holds no `if`, `?:` or jump, and lies inside at most three others. `if constexpr` is allowed. Macros
// and callees are not examined.
inline constexpr Rule kHardwareLoop{
    "hardware-loop", "write for (uint16_t i = 0; i < n; ++i), and use masks and Select in place of branches"};
// LoadUnAlign has no LoadUnAlignPre for that place, or StoreUnAlign skips ahead or has no StoreUnAlignPost.
inline constexpr Rule kUnalignedStream{"unaligned-stream",
                                       "start each contiguous run of loads with LoadUnAlignPre, and end each "
                                       "run of stores with StoreUnAlignPost"};

// The count of SIMT threads is outside 1 to 2048, or above the function's launch bound.
inline constexpr Rule kThreads{"threads",
                               "start 1 to 2048 threads, and state that many in __launch_bounds__"};
// With SIMT, static and dynamic UB together exceed 221,184 B, or a buffer lies beyond the launch's dynamic
// UB. Within the first 120 KiB, the latter is a warning.
inline constexpr Rule kDataCache{"data-cache",
                                 "pass the total of all buffers as the second value in <<<>>>, or to "
                                 "SetLocalMemorySize, and keep UB within 221184 bytes"};
// Two threads of a core touch the same GM or UB bytes and one writes, other than atomically or across a
// barrier.
inline constexpr Rule kThreadRace{
    "thread-race",
    "give each thread bytes of its own, use an atomic, or put asc_syncthreads between the two"};

// Two cores write the same bytes, other than atomically or across a barrier, or the scalar unit reads such
// bytes.
inline constexpr Rule kCoreRace{
    "core-race", "give each core bytes of its own, or order the cores with SyncAll or a second launch"};
// Two cores write one 64 B line, at least one by a scalar store, or a copy goes into a line that a scalar
// store left in the same core's cache.
inline constexpr Rule kCacheLine{"cache-line",
                                 "store through DataCopyPad, or give each core whole 64 B lines"};
// Hardware SyncAll runs in a `__vector__` kernel or with more blocks than cores, or waits for cube cores.
// Source: SyncAll's page.
inline constexpr Rule kSyncAll{
    "sync-all", "declare the kernel __mix__(0, 1), and launch no more blocks than GetCoreNumAiv() reports"};
// A barrier's GM workspace is not zero.
inline constexpr Rule kSyncWorkspace{"sync-workspace", "zero the workspace before the launch"};
// No core will end a wait, or some threads skip a thread barrier.
inline constexpr Rule kDeadlock{"deadlock",
                                "let every core reach each barrier, also a core that has no work"};

// The count of blocks is outside 1 to 65,535, the kernel was built for another chip, or the host makes a
// kernel's call.
inline constexpr Rule kLaunch{"launch",
                              "launch 1 to 65535 blocks, built for this chip, and none for empty input"};
// Scalar code raises a signal, or uses over 1 MiB of stack.
inline constexpr Rule kCrash{"crash",
                             "check the pointers, array indices and divisors in the kernel's scalar code"};
// A block does not end.
inline constexpr Rule kTimeout{"timeout", "make the loop end; if it is only long, raise OPGEN_SIM_TIMEOUT"};
// An assertion fails.
inline constexpr Rule kAssertion{"assertion", "see the condition in the kernel"};
// The kernel is for cube cores.
inline constexpr Rule kUnsupported{"unsupported", "run this kernel on a chip; the simulator cannot judge it"};
// An environment variable has a bad value.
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
