#pragma once

#include <string>

namespace opgen_sim::cann {

// Runs the constructor of each OP_ADD. Returns a JSON list of what they recorded.
std::string DescribeDefinitions();

}  // namespace opgen_sim::cann
