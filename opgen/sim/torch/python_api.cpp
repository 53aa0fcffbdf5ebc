// What the stand-in torch_npu module needs beyond torch.accelerator. As operators, these need no Python.h.
#include <torch/library.h>

#include <string>
#include <tuple>

#include "allocator.h"
#include "generator.h"
#include "graph.h"
#include "opgen_sim/host.h"
#include "task_queue.h"
#include "torch_npu/csrc/core/npu/NPUFormat.h"

namespace opgen_sim::npu {

TORCH_LIBRARY(opgen_sim, m) {
    m.def("default_generator() -> Generator?", []() -> at::Generator { return DefaultGenerator(); });
    m.def("soc() -> (str name, int memory_bytes, int cube_cores, int vector_cores, int l2_bytes)", [] {
        const Soc& soc = CurrentSoc();
        return std::tuple<std::string, int64_t, int64_t, int64_t, int64_t>(
            soc.name, soc.memory_bytes, soc.cube_cores, soc.vector_cores, soc.l2_bytes);
    });
    m.def("synchronize() -> ()", [] { Synchronize("synchronize()"); });
    m.def("begin_capture(bool is_relaxed) -> int graph",
          [](bool is_relaxed) -> int64_t { return BeginCapture(is_relaxed); });
    m.def("end_capture() -> ()", EndCapture);
    m.def("is_capturing() -> bool", [] { return CurrentCapture() != 0; });
    m.def("replay(int graph) -> ()", [](int64_t graph) { Replay(graph); });
    m.def("drop_graph(int graph) -> ()", [](int64_t graph) { DropGraph(graph); });
    m.def("bytes_in_use() -> (int current, int peak)", [] {
        const c10::CachingAllocator::Stat bytes = BytesInUse();
        return std::tuple<int64_t, int64_t>(bytes.current, bytes.peak);
    });
    m.def("reset_peak_bytes() -> ()", ResetPeakBytes);
    m.def("fail_next_launch(int error) -> ()", [](int64_t error) {
        DrainQueue();
        FailNextLaunch(static_cast<int>(error));
    });
    m.def("get_npu_format", at_npu::native::get_npu_format);
    m.def("npu_format_cast", at_npu::native::npu_format_cast);
}

}  // namespace opgen_sim::npu
