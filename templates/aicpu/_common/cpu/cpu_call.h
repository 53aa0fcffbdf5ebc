// A call of an AI CPU kernel: its checked arguments, and the loop over its elements.
#pragma once

#include <atomic>
#include <exception>

#include "_common/cpu/elements.h"
#include "_common/registry/checked_call.h"
#include "cpu_kernel.h"
#include "cpu_kernel_utils.h"
#include "utils/kernel_util.h"

namespace opgen::cpu {

using registry::Stored;

// Up to this many elements, waking other cores costs more than it saves.
constexpr int64_t kParallelElements = 8 * 1024;

struct CpuNode {
    const aicpu::CpuKernelContext& context;

    static registry::Value Read(const aicpu::Tensor* tensor)
    {
        if (tensor == nullptr || tensor->GetTensorShape() == nullptr) {
            return {};
        }
        return {tensor->GetDataType(), tensor->GetTensorShape()->GetDimSizes()};
    }

    registry::Value Tensor(const registry::Parameter& input) const
    {
        const auto index = static_cast<uint32_t>(input.index);
        return Read(index < context.GetInputsSize() ? context.Input(index) : nullptr);
    }

    registry::Value Attribute(const registry::Parameter& attribute) const
    {
        const aicpu::AttrValue* value = context.GetAttr(attribute.name);
        if (value == nullptr) {
            return {};
        }
        switch (attribute.kind) {
            case registry::Kind::kListInt:
                return registry::Value(value->GetListInt());
            case registry::Kind::kDtype:
            case registry::Kind::kInt:
                return registry::Value(value->GetInt());
            case registry::Kind::kBool:
                return registry::Value(value->GetBool());
            case registry::Kind::kString:
                return registry::Value(value->GetString().c_str());
            default:
                return registry::Value(value->GetFloat());
        }
    }
};

// Elements that follow each other in the results. An input that is broadcast along them has stride 0.
struct Run {
    template <typename T>
    using Array = Eigen::Array<T, Eigen::Dynamic, 1>;

    int64_t length;
    const std::vector<void*>& data;  // by argument, and then by result
    const registry::IndexSpace& space;
    const registry::Extents& offsets;
    size_t firstResult;

    template <typename T>
    Eigen::Map<const Array<T>, Eigen::Unaligned, Eigen::InnerStride<>> In(size_t argument) const
    {
        return {static_cast<const T*>(data[argument]) + offsets[argument], length,
                Eigen::InnerStride<>(space.strides[argument][0])};
    }

    template <typename T>
    Eigen::Map<Array<T>> Out(size_t result) const
    {
        return {static_cast<T*>(data[firstResult + result]) + offsets[firstResult + result], length};
    }
};

class CpuCall final : public registry::CheckedCall {
public:
    CpuCall(const aicpu::CpuKernelContext& context, const registry::Schema& schema, InferFunction infer)
        : CheckedCall(schema, registry::ReadArguments(schema, CpuNode{context}), infer), context_(context)
    {
        Require(HasValues(), "an input has a negative extent");
        for (int argument = 0; argument < ArgumentCount(); ++argument) {
            const auto index = static_cast<uint32_t>(Parameters()[argument].index);
            Add(IsOperand(argument) ? context.Input(index) : nullptr, Named(argument));
        }
        for (uint32_t index = 0; index < Results().size(); ++index) {
            CheckOutput(index, CpuNode::Read(context.Output(index)));
            Add(context.Output(index), "output " + std::to_string(index));
        }
    }

    // A bit for each argument that is a 0-dim tensor. These promote more weakly.
    uint64_t ZeroDims() const
    {
        uint64_t bits = 0;
        for (int argument = 0; argument < ArgumentCount(); ++argument) {
            bits |= uint64_t{IsTensor(argument) && Has(argument) && Dim(argument) == 0} << argument;
        }
        return bits;
    }

    // No exception may leave a thread, so a divisor of zero fails the call once all have ended.
    template <typename T>
    T Divisor(T number) const
    {
        if (number == 0) {
            dividedByZero_ = true;
            return 1;
        }
        return number;
    }

    template <typename T>
    T InDomain(T value, T isWrong) const
    {
        if (isWrong != 0) {
            leftDomain_ = true;
        }
        return value;
    }

    // Calls the function with runs that cover the results, from several threads if there are many elements.
    template <typename Function>
    uint32_t ForEachRun(const Function& function) const
    {
        const int64_t elements = registry::ElementsIn(ResultShape());
        const registry::IndexSpace space(ResultShape(), shapes_);
        const auto shard = [&](int64_t begin, int64_t end) { Walk(space, begin, end, function); };
        uint32_t status = aicpu::KERNEL_STATUS_OK;
        if (elements <= kParallelElements) {
            shard(0, elements);
        } else {
            // Signed, since a machine may have fewer cores than are reserved.
            const int64_t spare = int64_t{aicpu::CpuKernelUtils::GetCPUNum(context_)} - aicpu::kResvCpuNum;
            const int64_t cores = std::max<int64_t>(spare, 1);
            status = aicpu::CpuKernelUtils::ParallelFor(context_, elements, (elements + cores - 1) / cores, shard);
        }
        Require(!dividedByZero_, "integer division by zero");
        Require(!leftDomain_, "a probability is not from 0 to 1, or a variance is negative");
        return status;
    }

private:
    void Add(const aicpu::Tensor* tensor, const std::string& name)
    {
        data_.push_back(tensor == nullptr ? nullptr : tensor->GetData());
        shapes_.push_back(CpuNode::Read(tensor).shape);
        if (tensor == nullptr || IsEmpty()) {
            return;
        }
        const registry::StoredFacts& facts = *registry::FactsOf(CpuNode::Read(tensor).stored);
        const int64_t bytes =
            registry::ElementsIn(shapes_.back()) * ElementBytes(facts.dtype) * (facts.isComplex ? 2 : 1);
        if (data_.back() == nullptr || tensor->GetDataSize() < static_cast<uint64_t>(bytes)) {
            Refuse(name + " does not have the " + std::to_string(bytes) + " bytes that its shape needs");
        }
    }

    template <typename Function>
    void Walk(const registry::IndexSpace& space, int64_t begin, int64_t end, const Function& function) const
    {
        registry::Extents offsets(data_.size());
        while (begin < end) {
            std::fill(offsets.begin(), offsets.end(), 0);
            int64_t rest = begin;
            for (size_t dim = 0; dim < space.shape.size(); rest /= space.shape[dim++]) {
                for (size_t at = 0; at < offsets.size(); ++at) {
                    offsets[at] += rest % space.shape[dim] * space.strides[at][dim];
                }
            }
            const int64_t length = std::min(end - begin, space.shape[0] - begin % space.shape[0]);
            function(Run{length, data_, space, offsets, Parameters().size()});
            begin += length;
        }
    }

    const aicpu::CpuKernelContext& context_;
    std::vector<void*> data_;
    std::vector<registry::Extents> shapes_;
    mutable std::atomic<bool> dividedByZero_{false};
    mutable std::atomic<bool> leftDomain_{false};
};

}  // namespace opgen::cpu
