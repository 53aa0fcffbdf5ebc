// Runs a launch's trace with all cores side by side, and says when everything happened. Times are in cycles.
//
// How the model compares with the vendor's measurements. An error is the modelled time over the measured one,
// less 1. The runs used clang 14.
//
// cann-bench publishes the vendor's times on a 910B2 and a 950PR. The vendor's kernels and tiling, from
// ops-nn, ops-math and ops-transformer, ran on its cases of up to 70M elements (17M for the first two
// kernels), on `Ascend910B2` and `Ascend950PR_9579`, with constant inputs. Capped baselines are left out. The
// constants were fitted on odd case numbers, by replaying recorded traces. The even ones are held out.
//
// - 910B2, dequant_swiglu_quant: 7 even cases, median 7%, -7% to +22%, 7 within 30%. Odd cases: 11%.
// - 910B2, moe_re_routing: 8 even cases, median 13%, -7% to +26%, 8 within 30%. Odd cases: 11%.
// - 910B2, dynamic_quant: 8 even cases, median 6%, -14% to +7%, 8 within 30%. Odd cases: 5%.
// - 910B2, rms_norm: 9 even cases, median 7%, -33% to +7%, 8 within 30%. Odd cases: 6%.
// - 910B2, swi_glu: 5 even cases, median 20%, -55% to -4%, 4 within 30%. Odd cases: 19%.
// - 950PR, apply_adam_w: 10 even cases, median 7%, -5% to +19%, 10 within 30%. Odd cases: 3%.
// - 950PR, dynamic_quant: 9 even cases, median 6%, -24% to +2%, 9 within 30%. Odd cases: 5%.
// - 950PR, exp: 10 even cases, median 14%, -2% to +25%, 10 within 30%. Odd cases: 12%.
// - 950PR, gelu, the tanh cases: 6 even cases, median 8%, -4% to +11%, 6 within 30%. Odd cases: 8%.
// - 950PR, maximum, on equal shapes: 6 even cases, median 10%, -8% to +36%, 4 within 30%. Odd cases: 49%.
// - 950PR, mish: 10 even cases, median 16%, +2% to +20%, 10 within 30%. Odd cases: 16%.
// - 950PR, rms_norm: 10 even cases, median 2%, -14% to +8%, 10 within 30%. Odd cases: 5%.
// - 950PR, swi_glu: 5 even cases, median 8%, -8% to +14%, 5 within 30%. Odd cases: 11%.
//
// A kernel here may not be the version that cann-bench measured. For exp its notes list fused or several
// kernels, with no chip, and the 950PR's times are those of one pass.
//
// The kernels ran on a scratch copy of the simulator:
//
// - Its checks of order, undefined values, overlap and freed tensors were off, and a few missing names and
//   headers were supplied.
// - apply_adam_w, exp, gelu, maximum and mish are ATVOSS graphs. They ran under the simulator's schedulers,
//   given the order of double buffers. Those fuse no casts. The one for maximum passes 960 B of its own
//   tiling data, which makes small cases too slow, so those were not fitted on.
// - swi_glu's cases with an odd last dimension are left out, since their baseline also slices. Four cases of
//   dequant_swiglu_quant break `ub-bounds`.
//
// These could not run: sigmoid, whose tiling has an older interface; the exact gelu, which needs `Vec::Erf`;
// and softmax, whose tiling needs names that the simulator lacks. masked_scale's baseline is several kernels.
// For the 910b, the repositories have no kernel of these or of the other elementwise tasks.
//
// So the 910b's memory constants were also fitted on a stand-in, which is not the vendor's kernel: a
// double-buffered copy with the traffic of sigmoid and maximum. On their 17 even cases its median error is
// 4%, from -17% to +10%.
//
// The vendor's examples are in asc-devkit, and ran on `Ascend910B1` and `Ascend950PR_9589`. Times are in
// microseconds, and are task times unless the row says otherwise.
//
// The model is fitted on the following. `tests/sim/test_timing.py` pins kernels of the same shapes as
// add_high_performance, which adds two 8192 x 8192 float16 tensors, and its figures stand here. The 950's
// double-buffered tiles were cut from 21760 to 20992 elements, to fit the simulator's UB.
//
// - add_high_performance, 910b (Scalar; vector, on 1 core): 1239689; 6910 measured. Error: Within 5%.
// - add_high_performance, 910b (All cores; large copies; double buffering): 306.6; 268.5; 264.0 measured.
//   Error: Within 5%.
// - add_high_performance, 910b (Inputs bypass L2; and operands in other banks): 187.7; 184.5 measured. Error:
//   +14%; +17%.
// - add_high_performance, 950 (Scalar; vector, on 1 core; all cores): 1228475; 8924; 310.5 measured. Error:
//   Within 5%.
// - add_high_performance, 950 (Large copies; double buffering; inputs bypass L2): 251.7; 247.7; 182.0
//   measured. Error: +5%; +7%; +11%.
// - add_high_performance, 950 (Pipe V, in all these on both chips): Error: Within 5%.
// - data_copy, 910b (128 B copies; 64 rows of 2 KiB; misaligned): 564.8; 215.8; 275.3 measured. Error: -5%;
//   -7%; -9%.
// - data_copy, 950 (128 B copies; 64 rows of 2 KiB): 884.1; 188.5 measured. Error: -1%; +2%.
// - grid_dim_config (Empty, 1; 32; 64; 128; 1024 blocks): 1.46; 1.59; 2.16; 3.37; 16.0 measured. Error: -1%;
//   -1%; -5%; -10%; +4%.
// - grid_dim_config (Two empty calls, 32; 64; 1024 blocks): 1.78; 2.33; 16.6 measured. Error: -2%; -5%; +17%.
// - gelu_eltwise_high_performance (Pipe V, 0 to 3): 244.3; 125.2; 97.2; 94.3 measured. Error: -8%; -6%; +17%;
//   +21%.
// - softmax_high_performance (2 to 5, cycles of pipe V): 3413; 2197; 3424; 1785 measured. Error: +2%; -13%;
//   +2%; +7%.
//
// No constant is fitted on the rest, though their times were known when the rules were chosen.
//
// - data_copy, 910b (64 rows of 128 B): 233.5 measured. Error: +8%.
// - data_copy, 910b (4 passes, whole; in parts that fit L2): 828.1; 365.7 measured. Error: -3%; -3%.
// - data_copy, 910b (All cores read all, in step; staggered): 539.4; 328.9 measured. Error: -58%; -31%.
// - data_copy, 950 (64 rows of 128 B; misaligned rows): 208.6; 192.1 measured. Error: +16%; 0%.
// - data_copy, 950 (4 passes, whole; in parts that fit L2): 741.6; 355.0 measured. Error: +3%; -10%.
// - data_copy, 950 (All cores read all, in step; staggered): 342.3; 335.6 measured. Error: +12%; +14%.
// - bank_conflict_nd2nz, 910b (With conflicts; without): 151.4; 144.0 measured. Error: -5%; 0%.
// - bank_conflict_nd2nz, 910b (Their pipe V): 47.8; 7.13 measured. Error: +1%; +2%.
// - bank_conflict_nd2nz, 950 (With conflicts; without): 141.7; 140.4 measured. Error: +15%; +15%.
// - bank_conflict_nd2nz, 950 (Their pipe V): 45.3; 9.14 measured. Error: -3%; +27%.
// - gelu_high_performance (Tensors; registers; unrolled): 351.5; 348.9; 344.4 measured. Error: +6%; +7%; +8%.
// - gelu_high_performance (Their pipe V): 147.9; 66.3; 63.7 measured. Error: +42%; +13%; +18%.
// - gelu_eltwise_high_performance (0 to 3): 334.4; 324.9; 324.0; 324.7 measured. Error: +11%; +14%; +15%;
//   +15%.
// - trait (1, on 64-bit integers): 58.2 measured. Error: -91%.
// - grid_dim_config (Large gather, 1024; 64; 32 blocks): 78.9; 59.1; 110.5 measured. Error: -2%; -20%; -32%.
// - grid_dim_config (Small gather, 4; 8; 16; 32; 64 blocks): 10.8; 6.74; 4.51; 3.87; 4.12 measured. Error:
//   -21%; -30%; -22%; -23%; -26%.
// - matrix_transpose (0 to 3): 36.3; 23.7; 18.7; 11.6 measured. Error: -53%; +1%; -2%; +58%.
// - integer_fast_div (Plain; fast): 117.2; 103.9 measured. Error: +13%; +6%.
// - simd_simt_high_performance (0 to 3): 812; 526; 538; 463 measured. Error: -33%; -4%; +3%; +9%.
// - simd_simt_high_performance (Their pipe V): 786; 510; 502; 301 measured. Error: -54%; -81%; -1%; +10%.
//
// From gelu_high_performance on, all are on the 950. They ran on the same scratch copy, without their input
// files. data_copy lost its cube kernel, and softmax one buffer. For the last three, a throwaway header maps
// the SIMD C API onto the simulator's, with a full barrier for each lock.
//
// bank_conflict_3510 was not run against this model. It reports counts of the system counter, and at the
// documented 1 GHz its Add is 13 times slower than the same Add in add_high_performance, so its unit is in
// doubt. These could not run: softmax 0 and 1, trait 2, matrix_transpose 4, hash_table_mte_queue,
// set_l2_cache_mode, the pure SIMT examples, and all that use cube cores.
#pragma once

#include "memory_system.h"
#include "trace.h"

namespace opgen_sim::timing {

struct CoreTimes {
    int64_t blocks = 0;
    int64_t gm_read_bytes = 0;
    int64_t gm_write_bytes = 0;
    double start = 0;
    double end = 0;
    double launching = 0;  // from the launch to its start, and the start of each block
    std::array<double, kPipes> busy{};
    double threads_in_memory = 0;  // the part of pipe V's time in which SIMT waited for GM
};

struct TimelineEvent {
    int core;
    Pipe pipe;
    uint32_t label;
    double start;
    double end;
};

struct LaunchTimes {
    double end = 0;
    std::vector<CoreTimes> cores;
    Traffic traffic;
    double least_memory = 0;
    std::vector<TimelineEvent> timeline;  // of the first and the last core, if the trace has details
    bool is_timeline_truncated = false;
};

// Also adds each instruction's time to its tally.
LaunchTimes Replay(LaunchTrace& trace, int64_t argument_bytes, L2Contents& l2);

}  // namespace opgen_sim::timing
