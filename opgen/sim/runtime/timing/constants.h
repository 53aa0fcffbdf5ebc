// Every constant of the timing model, in cycles of the chip's clock. docs/timing-model.md has the reasoning.
//
//   guide:   stated in the vendor's programming guide or API appendix
//   fitted:  taken from the vendor's measurements, which docs/evidence.md lists
//   assumed: neither
#pragma once

#include "../chip/chip.h"

namespace opgen_sim::timing {

inline double ByChip(double on_2201, double on_3510) { return Is2201() ? on_2201 : on_3510; }
inline double Microseconds(double time) { return time * CurrentSoc().clock_mhz; }
inline double TerabytesASecond(double rate) { return rate * 1e6 / CurrentSoc().clock_mhz; }

constexpr int64_t kLineBytes = 512;    // guide: GM requests are served in lines of this size,
constexpr int64_t kSectorBytes = 128;  // and rounded out to this

struct Constants {
    // Launch. All are fitted. One scheduler hands out the blocks, the first of them more quickly on 3510.
    double dispatch = Microseconds(0.46);
    int quick_blocks = 32;
    double next_quick_block = Microseconds(ByChip(0.044, 0.0043));
    double next_block = Microseconds(ByChip(0.044, 0.0148));
    double block_start = Microseconds(ByChip(1.0, 0.8));
    double argument_line = Microseconds(ByChip(0.109, 0.153));  // assumed: half the latency of a load

    // Code.
    int64_t instruction_cache_bytes = 32 * 1024;     // assumed: the guide's figure for a cube core
    double code_bytes = 8;                           // assumed: for each operator, and each cycle of a call
    double first_fetch = Microseconds(0.07) / 1024;  // fitted: a byte, from GM
    double shared_fetch = Microseconds(ByChip(0.024, 0)) / 1024;  // fitted: more, for each further core
    double later_fetch = 0.5;                                     // assumed: the share of that, from L2

    // The scalar unit.
    double scalar_operator = 0.5;            // fitted
    double scalar_division = 20;             // assumed
    double flag = 1;                         // guide: as each of the mask calls
    double issue_vector = 6;                 // fitted, with the next
    double issue_copy = 6;                   // fitted
    double scalar_access = ByChip(10.3, 9);  // fitted
    double queue_call = 20;                  // assumed
    double init_buffer = 30;                 // assumed
    double init_pipe = 100;                  // assumed
    int queue_depth = 32;                    // assumed: the guide's figure for the cube's queues
    int64_t data_cache_bytes = 32 * 1024;    // guide

    // The vector unit. Lanewise rates are the guide's, and stand beside each instruction.
    double vector_start = ByChip(22, 35);         // fitted
    double reduction_start = 3.5 * vector_start;  // guide: 2 to 5 times that of Add
    double repeat_reduction = ByChip(7, 1);       // guide: these four are cycles a repeat
    double half_block_reduction = ByChip(7, 1);   // guide
    double block_gather = ByChip(3, 2);           // guide
    double compression = ByChip(2, 5);            // guide
    double gathered_words = ByChip(5, 32);        // guide: lanes a cycle, of 32 bits
    double gathered_halves = ByChip(5, 64);       // guide
    double register_issue_width = 2;              // guide
    double register_latency = 4;                  // fitted: until the result of an instruction of one cycle
    double further_latency = 2;                   // assumed: for each further cycle that it takes
    int register_window = 96;                     // fitted: instructions under way at once
    double register_loop = 6.6;                   // fitted: to enter a loop
    double threads_start = Microseconds(0.17);    // fitted: of a SIMT call
    double thread_operator = 1.0 / 64;            // assumed: as a lane of Add
    double thread_request = 1;                    // assumed: a warp's access to one sector
    double thread_function = 1.0 / 32;            // assumed: as a lane of Exp

    // UB banks.
    int bank_groups = int(ByChip(16, 8));                 // guide
    int64_t bank_turn = int64_t(ByChip(64 * 1024, 256));  // guide: bytes until a group's next bank
    int banks_per_group = int(ByChip(3, 2));              // guide
    bool delays_writes = Is2201();                        // fitted: by a repeat, where that avoids a conflict

    // Copies. Rates are bytes a cycle.
    double load_latency = Microseconds(ByChip(0.218, 0.3));  // fitted
    double store_latency = Microseconds(0.056);              // fitted on 2201, assumed on 3510
    double least_copy = ByChip(20, 39);      // fitted on loads: cycles from one copy's start to the next's
    double load_rate = 55;                   // assumed: half of an AI core's l2_read_rate in platform_config
    double store_rate = 43;                  // assumed: half of its l2_write_rate
    double misaligned = ByChip(0.7, 1);      // guide: the share of those rates off a 512 B boundary
    double same_address = 0.85;              // guide: 10 to 20% is lost
    double l2_rate = TerabytesASecond(5.2);  // the peak that the vendor's data_copy example assumes
    double gm_rate = TerabytesASecond(ByChip(1.54, 1.61));  // fitted
    double gm_copy_bytes = 2300;                            // fitted: what each copy costs GM besides
    double gm_copy_share = 0.3;                             // fitted: but at most this share of its bytes
    double gm_misaligned_bytes = ByChip(512, 0);            // fitted: and each row off a 512 B boundary
    double early_write_back = 0.2;  // fitted: the share of results that leaves L2 at once
    double gm_write_cost = 1.45;    // fitted: of a byte written, against one read

    // Between cores. Assumed: one trip through the task scheduler, or a flag stored and then polled.
    double hardware_barrier = dispatch;
    double software_barrier = store_latency + load_latency;
};

inline const Constants& Chip()
{
    static const Constants constants;
    return constants;
}

}  // namespace opgen_sim::timing
