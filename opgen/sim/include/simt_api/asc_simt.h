// SIMT's C interface, but for the 16-bit floats' conversions, which have headers of their own.
#pragma once

#include "simt_api/common_functions.h"
#include "simt_api/device_functions.h"
#include "simt_api/math_functions.h"
