#pragma once

#include <climits>
#include <cmath>
#include <sstream>

#include "opgen_sim/cann/cpu_checks.h"
#include "unsupported/Eigen/CXX11/Tensor"
