// Every constant of the timing model, in cycles of the chip's clock. tools/simulator_tables.py copies each
// one, with the comment above it, into docs/reference/timing-constants.md. A comment ends with the source:
//
//   Guide:   stated in the vendor's programming guide or API appendix, under docs/zh in asc-devkit
//   Fitted:  taken from the vendor's measurements
//   Assumed: neither
//
// Each instruction's own rate stands beside the instruction, and is from Vector指令理论性能汇总, or for dav-3510
// from Reg矢量计算接口理论性能汇总 at dual issue. replay.h compares the model with the measurements.
#pragma once

#include "../chip/chip.h"

namespace opgen_sim::timing {

inline double ByChip(double on_2201, double on_3510) { return Is2201() ? on_2201 : on_3510; }
inline double Microseconds(double time) { return time * CurrentSoc().clock_mhz; }
inline double TerabytesASecond(double rate) { return rate * 1e6 / CurrentSoc().clock_mhz; }

// -- GM --
// Bytes of a line, in which GM requests are served. Guide: 避免同地址访问, 硬件约束.
constexpr int64_t kLineBytes = 512;
// Bytes of a sector, to which they are rounded out. Guide: 避免同地址访问, 硬件约束.
constexpr int64_t kSectorBytes = 128;

struct Constants {
    // -- Launch --
    // From the launch to its first block. Fitted: add_high_performance's task time less its core time, on one
    // core. The guide's 20 to 21 us for all cores (分析性能数据) disagrees with those tables.
    double dispatch = Microseconds(0.46);
    // How many blocks are handed out at the quicker rate. Fitted: grid_dim_config.
    int quick_blocks = 32;
    // Handing out each of those blocks. Fitted: the least such difference on 48 cores; grid_dim_config.
    double next_quick_block = Microseconds(ByChip(0.044, 0.0043));
    // Handing out each later block. Fitted: the least such difference on 48 cores; grid_dim_config.
    double next_block = Microseconds(ByChip(0.044, 0.0148));
    // The start of a block. Fitted: the scalar time that does not grow with the tiles; grid_dim_config.
    double block_start = Microseconds(ByChip(1.0, 0.8));
    // Each 64 B of arguments after the first. Assumed: half the latency of a load.
    double argument_line = Microseconds(ByChip(0.109, 0.153));

    // -- Code --
    // The instruction cache. Assumed: ICachePreLoad's page gives this to a cube core, and only 16 KB to a
    // vector core.
    int64_t instruction_cache_bytes = 32 * 1024;
    // The code of a C++ operator, or of one cycle of a call. Assumed.
    double code_bytes = 8;
    // The first fetch of a byte of code, from GM. Fitted: cann-bench.
    double first_fetch = Microseconds(0.07) / 1024;
    // What each further core adds to that. Fitted: cann-bench.
    double shared_fetch = Microseconds(ByChip(0.024, 0)) / 1024;
    // A later fetch, from L2, as a fraction of the first. Assumed.
    double later_fetch = 0.5;

    // -- The scalar unit --
    // Cycles of a C++ operator. Fitted: the scalar times of add_high_performance.
    double scalar_operator = 0.5;
    // Cycles of a division. Assumed.
    double scalar_division = 20;
    // Cycles of a flag, barrier or mask call. Guide: Vector指令理论性能汇总 for masks; assumed for the others.
    double flag = 1;
    // Cycles to issue a vector instruction. Fitted: add_high_performance and cann-bench.
    double issue_vector = 6;
    // Cycles to issue a copy. Fitted: add_high_performance and cann-bench.
    double issue_copy = 6;
    // Cycles of GetValue or SetValue. Fitted: add_high_performance's scalar variant, with its conversions.
    double scalar_access = ByChip(10.3, 9);
    // Cycles of a call on a queue. Assumed.
    double queue_call = 20;
    // Cycles of InitBuffer, for each buffer. Assumed.
    double init_buffer = 30;
    // Cycles to make a TPipe. Assumed.
    double init_pipe = 100;
    // Instructions that a pipe's queue holds. Assumed: as the cube's queues, in 硬件约束.
    int queue_depth = 32;
    // The scalar unit's cache, which has 64 B lines. Guide: 硬件约束, Scalar读写数据.
    int64_t data_cache_bytes = 32 * 1024;

    // -- The vector unit --
    // Cycles of a vector instruction's start-up. Fitted: the examples' vector times.
    double vector_start = ByChip(22, 35);
    // Cycles of a reduction's start-up. Guide: 选择低延迟指令 gives 2 to 5 times that of Add.
    double reduction_start = 3.5 * vector_start;
    // Cycles to reduce a repeat. Guide: Vector指令理论性能汇总; Reg矢量计算接口理论性能汇总.
    double repeat_reduction = ByChip(7, 1);
    // Cycles to reduce a repeat's blocks of half. Guide: as for repeat_reduction.
    double half_block_reduction = ByChip(7, 1);
    // Cycles for a repeat of Gatherb. Guide: as for repeat_reduction.
    double block_gather = ByChip(3, 2);
    // Cycles for a repeat of GatherMask. Guide: as for repeat_reduction.
    double compression = ByChip(2, 5);
    // 32-bit lanes that Gather moves in a cycle. Guide: as for repeat_reduction.
    double gathered_words = ByChip(5, 32);
    // 16-bit lanes that Gather moves in a cycle. Guide: as for repeat_reduction.
    double gathered_halves = ByChip(5, 64);
    // Register instructions that start in a cycle. Guide: Reg矢量计算接口指令单双发汇总.
    double register_issue_width = 2;
    // Cycles until the result of a one-cycle register instruction. Fitted: dynamic_quant.
    double register_latency = 4;
    // What each further cycle of an instruction adds to that. Assumed.
    double further_latency = 2;
    // Register instructions under way at once. Fitted: gelu_eltwise_high_performance, scenario 1.
    int register_window = 96;
    // Cycles to enter a loop of a vector function. Fitted: softmax_high_performance, scenario 4.
    double register_loop = 6.6;
    // The start-up of a SIMT call. Fitted: grid_dim_config.
    double threads_start = Microseconds(0.17);
    // Cycles of a thread's operator. Assumed: as a lane of Add.
    double thread_operator = 1.0 / 64;
    // Cycles of a warp's access to one sector. Assumed.
    double thread_request = 1;
    // Cycles of a thread's Exp or the like. Assumed: as a lane of Exp.
    double thread_function = 1.0 / 32;

    // -- UB banks --
    // Groups of banks. An address is in group address / 32, modulo this. Guide: 避免UB的bank冲突.
    int bank_groups = int(ByChip(16, 8));
    // Bytes until a group's next bank. Guide: 避免UB的bank冲突.
    int64_t bank_turn = int64_t(ByChip(64 * 1024, 256));
    // Banks in a group. Guide: 避免UB的bank冲突.
    int banks_per_group = int(ByChip(3, 2));
    // Whether writes trail by a repeat where that avoids a conflict. Fitted: bank_conflict_ub. The guide's
    // rule alone would make Add in place 70% too slow.
    bool delays_writes = Is2201();

    // -- Copies --
    // The latency of a load. Fitted: add_high_performance's vector variant on one core.
    double load_latency = Microseconds(ByChip(0.218, 0.3));
    // The latency of a store. Fitted: add_high_performance's vector variant on one core.
    double store_latency = Microseconds(0.056);
    // The least cycles from one copy's start to the next's. Fitted: data_copy's loads of 128 B; assumed for
    // stores.
    double least_copy = ByChip(20, 39);
    // Bytes that a core loads in a cycle. Assumed: half of an AI core's l2_read_rate in platform_config.
    double load_rate = 55;
    // Bytes that a core stores in a cycle. Assumed: half of its l2_write_rate.
    double store_rate = 43;
    // The fraction of those rates for a row that starts inside a line and leaves it. Guide: GM地址尽量512B对齐, its
    // worst case.
    double misaligned = ByChip(0.7, 1);
    // The fraction while another core's copy has the same first line. Guide: 硬件约束 gives a loss of 10 to 20%.
    double same_address = 0.85;
    // L2's bandwidth. Assumed: the peak that the vendor's data_copy example states.
    double l2_rate = TerabytesASecond(5.2);
    // GM's bandwidth. Fitted: add_high_performance and cann-bench.
    double gm_rate = TerabytesASecond(ByChip(1.54, 1.61));
    // GM's further cost for each copy, in bytes. Fitted: small against large copies.
    double gm_copy_bytes = 2300;
    // The limit on that cost, as a fraction of the copy. Fitted: small against large copies.
    double gm_copy_share = 0.3;
    // GM's further cost for a row that starts inside a line and leaves it. Fitted: data_copy.
    double gm_misaligned_bytes = ByChip(512, 0);
    // The fraction of a store that leaves L2 at once. Fitted: cann-bench, where even results that fit L2 cost
    // time. add_high_performance shows no such cost where its inputs bypass L2. The model charges it there
    // too, so that a bypass gets no gain that cann-bench may not show.
    double early_write_back = 0.2;
    // The cost of a byte written to GM, in bytes read. Fitted: add_high_performance and cann-bench.
    double gm_write_cost = 1.45;

    // -- Between cores --
    // Hardware SyncAll. Assumed: one trip through the task scheduler.
    double hardware_barrier = dispatch;
    // A software barrier or signal. Assumed: a flag is stored and then polled.
    double software_barrier = store_latency + load_latency;
};

inline const Constants& Chip()
{
    static const Constants constants;
    return constants;
}

}  // namespace opgen_sim::timing
