// The steps of an operator with a loop whose count only the call knows.
#pragma once

#include "_common/host/composite.h"
#include "_common/tiling/plane_tiler.h"

namespace opgen {

struct Counter {
    const Part& part;
    int64_t (*turns)(Inference&);
};

// A tensor that passes from turn to turn.
struct State {
    size_t argument;  // of the part
    int last;         // the variable that gets it after the loop
};

int64_t CountTurns(Composite& call, const Counter& counter, Variables inputs);

// Launches the part for each turn.
void Repeat(Composite& call, const Part& part, int64_t turns, Variables inputs,
            std::initializer_list<State> state);

// Runs the whole operator in one kernel, if that takes the call. `whole` infers the formula with one turn.
bool RunInOneKernel(Composite& call, const Part& whole, planes::Prepare prepare, int64_t turns,
                    Variables results);

}  // namespace opgen
