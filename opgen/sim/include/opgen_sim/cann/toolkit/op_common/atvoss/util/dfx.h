// In CANN, a graph's debug printer. Kernels include it whether they print or not.
#pragma once
