// Device tensors as CPU kernels see them: the same memory, with the simulator told what is read and written.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/ivalue.h>

#include <cstddef>
#include <utility>
#include <vector>

#include "opgen_sim/host.h"

namespace opgen_sim::npu {

// Calls `visit` on a tensor, or on each tensor in a list.
template <typename Visit>
void ForEachTensor(const c10::IValue& value, const Visit& visit) {
    if (value.isList()) {
        for (const c10::IValue& item : value.toListRef()) ForEachTensor(item, visit);
    } else if (value.isTensor() && value.toTensor().defined()) {
        visit(value.toTensor());
    }
}

// A tensor of the device that `key` names, which lies in the storage as `like` does in its own.
at::Tensor TensorOver(c10::Storage storage, c10::DispatchKey key, const at::Tensor& like);

// A storage may have been shrunk under its tensor, or be a ZeroTensor's.
void CheckHasMemory(const at::Tensor& tensor);

// The bytes that a tensor's elements occupy, as equally long runs.
class Footprint {
public:
    explicit Footprint(const at::Tensor& tensor);

    // From the first element to the last, gaps included.
    ByteRange Span() const;
    void CheckRead() const;
    void MarkWritten() const;

private:
    struct Repeat {
        std::size_t stride_bytes;
        std::size_t count;
    };

    bool TooScattered() const;
    void ForEachRun(const char* begin, std::size_t depth, void (*visit)(const void*, std::size_t)) const;

    const char* begin_ = nullptr;
    std::size_t run_bytes_ = 0;
    std::vector<Repeat> repeats_;
};

// The CPU's access to device tensors during one operation. Creating it drains the task queue.
class HostAccess {
public:
    enum Kind {
        kTransfer,  // kernels see the writes at once
        kQueuedOp,  // kernels see them when the queue gets there
    };

    explicit HostAccess(Kind kind);

    // Each gives a CPU tensor over the same memory. Views of one storage stay views of one storage.
    at::Tensor Read(const at::Tensor& tensor);
    at::Tensor Write(const at::Tensor& tensor);

    // Ends the operation, and carries any resizing over to the device tensors.
    void Finish();

private:
    struct Output {
        at::Tensor device;
        at::Tensor host;
        ByteRange span_before;
        std::vector<char> bytes_before;
    };

    at::Tensor View(const at::Tensor& tensor);
    static void AdoptLayout(const Output& output);
    void HoldWritesBack();

    const Kind kind_;
    std::vector<std::pair<c10::Storage, c10::Storage>> storages_;  // the device's, and the CPU's view of it
    std::vector<Output> outputs_;
};

// A new device tensor with a CPU result's values and strides. Kernels see it when the queue gets there.
at::Tensor QueuedResult(const at::Tensor& host);

}  // namespace opgen_sim::npu
