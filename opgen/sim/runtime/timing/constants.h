// Every constant of the timing model, in cycles of the chip's clock. docs/timing-model.md has the reasoning.
//
//   guide:   stated in the vendor's programming guide or API appendix
//   fitted:  taken from the vendor's measurements of add_high_performance and bank_conflict_ub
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
    // Launch. Fitted on 2201, and assumed to hold on 3510.
    double dispatch = Microseconds(0.46);
    double next_core = Microseconds(0.044);
    double block_start = Microseconds(1.0);

    // The scalar unit.
    double flag = 1;                          // guide: as each of the mask calls
    double issue_vector = 7;                  // fitted, with the next
    double issue_copy = 7;                    // fitted
    double scalar_access = ByChip(11.3, 10);  // fitted
    double queue_call = 20;                   // assumed
    double init_buffer = 30;                  // assumed
    double init_pipe = 100;                   // assumed
    int queue_depth = 32;                     // assumed: the guide's figure for the cube's queues
    int64_t data_cache_bytes = 32 * 1024;     // guide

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
    double thread_request = 1;                    // assumed: a warp's access to one sector
    double thread_function = 1.0 / 32;            // assumed: as a lane of Exp

    // UB banks.
    int bank_groups = int(ByChip(16, 8));                 // guide
    int64_t bank_turn = int64_t(ByChip(64 * 1024, 256));  // guide: bytes until a group's next bank
    int banks_per_group = int(ByChip(3, 2));              // guide
    bool delays_writes = Is2201();                        // fitted: by a repeat, where that avoids a conflict

    // Copies. Rates are bytes a cycle.
    double load_start = Microseconds(ByChip(0.109, 0.153));  // fitted
    double store_start = Microseconds(0.056);                // fitted on 2201, assumed on 3510
    double load_rate = 55;                   // assumed: half of an AI core's l2_read_rate in platform_config
    double store_rate = 43;                  // assumed: half of its l2_write_rate
    double misaligned = ByChip(0.7, 1);      // guide: the share of those rates off a 512 B boundary
    double same_address = 0.85;              // guide: 10 to 20% is lost
    double l2_rate = TerabytesASecond(5.2);  // the peak that the vendor's data_copy example assumes
    double gm_rate = TerabytesASecond(ByChip(1.57, 1.61));  // fitted
    double gm_copy_bytes = ByChip(2300, 3400);              // fitted: what each copy costs GM besides
    double gm_write_cost = ByChip(1.9, 1.2);                // fitted: of a byte written, against one read

    // Between cores. Assumed: one trip through the task scheduler, or a flag stored and then polled twice.
    double hardware_barrier = dispatch;
    double software_barrier = store_start + 2 * load_start;
};

inline const Constants& Chip()
{
    static const Constants constants;
    return constants;
}

}  // namespace opgen_sim::timing
