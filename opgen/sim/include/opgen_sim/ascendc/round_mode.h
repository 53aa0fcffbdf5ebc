// RoundMode, and how a wrong constant is refused at compile time although it is an ordinary argument.
#pragma once

#include <cstdint>

namespace AscendC {

enum class RoundMode : uint8_t {
    CAST_NONE, CAST_RINT, CAST_FLOOR, CAST_CEIL, CAST_ROUND, CAST_TRUNC, CAST_ODD, CAST_HYBRID,
    UNKNOWN = 0xFF,
};

}  // namespace AscendC

// 0 for a hand-written operator folder, where one source serves all dtypes and such a Cast may never run.
#ifndef OPGEN_SIM_REFUSES_CONSTANT_MODES
#define OPGEN_SIM_REFUSES_CONSTANT_MODES 1
#endif

#define OPGEN_SIM_WRONG_MODE "[cast-mode] Cast does not take this RoundMode for this pair of types"

// Unoptimised g++ cannot branch on whether an argument is constant, but it does put a constant into the
// operands of inlined assembly. The assembler compares the spellings, and a register never spells a number.
#define OPGEN_SIM_REFUSE(number)                                                                      \
    if constexpr (Refuses(number)) {                                                                  \
        asm(".ifc %0,%1\n.error \"call on line %c2: " OPGEN_SIM_WRONG_MODE "\"\n.endif"               \
            :                                                                                         \
            : "nr"(mode), "n"(AscendC::RoundMode(number)), "n"(line) );                               \
    }

namespace opgen_sim {

// `modes` has a bit for each mode that is allowed. One that is not a constant is checked when the Cast runs.
template <unsigned modes>
struct CheckedMode {
    // No mode at all means a wrong pair of types, which has a message of its own.
    static constexpr bool Refuses(unsigned mode)
    {
        return OPGEN_SIM_REFUSES_CONSTANT_MODES && modes != 0 && (mode > 7 || (modes >> mode & 1) == 0);
    }

#if defined(__clang__)
    CheckedMode(AscendC::RoundMode mode)
        __attribute__((diagnose_if(Refuses(unsigned(mode)), OPGEN_SIM_WRONG_MODE, "error")))
        : value(mode)
    {
    }
#elif !defined(__OPTIMIZE__) && (defined(__x86_64__) || defined(__aarch64__))
    [[gnu::always_inline]] CheckedMode(const AscendC::RoundMode mode, const int line = __builtin_LINE())
        : value(mode)
    {
        OPGEN_SIM_REFUSE(0) OPGEN_SIM_REFUSE(1) OPGEN_SIM_REFUSE(2) OPGEN_SIM_REFUSE(3)
        OPGEN_SIM_REFUSE(4) OPGEN_SIM_REFUSE(5) OPGEN_SIM_REFUSE(6) OPGEN_SIM_REFUSE(7)
    }
#else
    CheckedMode(AscendC::RoundMode mode) : value(mode) {}
#endif

    // For std::integral_constant and the like, since C++ applies only one conversion.
    template <typename Constant, AscendC::RoundMode mode = Constant::value>
    CheckedMode(Constant) : value(mode)
    {
        static_assert(!Refuses(unsigned(mode)), OPGEN_SIM_WRONG_MODE);
    }

    AscendC::RoundMode value;
};

}  // namespace opgen_sim

#undef OPGEN_SIM_REFUSE
#undef OPGEN_SIM_WRONG_MODE
