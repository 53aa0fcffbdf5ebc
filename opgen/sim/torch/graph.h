// Graphs: what a stream is given between BeginCapture and EndCapture does not run, until each Replay.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "opgen_sim/capture.h"

namespace opgen_sim::npu {

// Captures the current stream. Returns the graph's number, which is never 0.
uint64_t BeginCapture(bool is_relaxed);
// The capture is over even if this throws. There is then no graph.
void EndCapture();
void Replay(uint64_t graph);
void DropGraph(uint64_t graph);

// The number of the graph that the current stream is captured into, or 0.
uint64_t CurrentCapture();

// For the graph that is being captured. The callback runs on the host, and may call ATen.
void BeforeEachReplay(std::function<void()> callback);

// Memory that is allocated during a capture lives as long as the graph. At other times this does nothing.
void KeepInGraph(std::shared_ptr<void> memory);

// Drains the task queue for a host that waits for this stream or event or, if it is null, for the device.
void Synchronize(const char* what, const void* handle = nullptr);

}  // namespace opgen_sim::npu
