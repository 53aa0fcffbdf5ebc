// Stages that do not depend on each other, in one launch in which each has some of the cores.
#pragma once

#include "_common/host/stage_launcher.h"

namespace opgen {

struct Joint {
    struct Member {
        const Stage* stage;
        int cycles;  // of the vector unit, for 64 lanes
    };
    std::initializer_list<Member> members;
    // Takes a problem for each member. Null if the kernel does not serve them.
    const Launch* (*prepare)(const rows::Problem* problems);
};

void JointStages(const TorchCall& call, const Destinations& destinations,
                 std::initializer_list<Joint> joints);

}  // namespace opgen
