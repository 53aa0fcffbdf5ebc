// The steps of one call while the host plans them, and the workspace that they pass values through.
#pragma once

#include <cstring>
#include <memory>
#include <set>

#include "_common/registry/step.h"
#include "_common/registry/tiling_call.h"
#include "_common/tiling/launch.h"
#include "_common/tiling/options.h"

namespace opgen::registry {

struct PlannedStep {
    Schedule schedule;
    uint32_t key = 0;
    std::vector<uint8_t> plan;
    std::vector<Address> addresses;
    std::vector<bool> isWritten;  // for each address

    template <typename Plan>
    PlannedStep(Kernel kernel, const Plan& given, uint32_t cores)
        : schedule{kernel, false, 1, static_cast<uint16_t>(cores), static_cast<uint16_t>(cores)},
          plan(reinterpret_cast<const uint8_t*>(&given), reinterpret_cast<const uint8_t*>(&given + 1))
    {
    }

    void AddView(const uint8_t* address, bool writes)
    {
        addresses.push_back(reinterpret_cast<uintptr_t>(address));
        isWritten.push_back(writes);
    }

    // What a Prepare function returns. To start it is to hand it to the steps of a StepList.
    const Launch* AsLaunch() const
    {
        return NewLaunch(
            [step = *this](void* list) { static_cast<std::vector<PlannedStep>*>(list)->push_back(step); });
    }

    template <typename Step>
    void WriteTo(Step& step) const
    {
        step.schedule = schedule;
        std::copy_n(addresses.begin(), std::min(addresses.size(), std::size(step.addresses)), step.addresses);
        std::memcpy(&step.plan, plan.data(), std::min(plan.size(), sizeof(step.plan)));
    }
};

class StepList {
public:
    explicit StepList(const TilingCall& call) : call_(call) {}

    // No piece is used twice, so no core can have an older value of one in its cache.
    uint8_t* Allocate(int64_t bytes)
    {
        const int parameter = call_.InputCount() + static_cast<int>(call_.Results().size());
        uint8_t* address = StandInAddress(parameter) + workspaceBytes_;
        allocations_.insert(reinterpret_cast<uintptr_t>(address));
        workspaceBytes_ += RoundUp(std::max<int64_t>(bytes, 1), kGmLineBytes);
        return address;
    }

    // Takes over the launch.
    void Add(const Launch* launch)
    {
        std::unique_ptr<const Launch>(launch)->Start(&steps_);
        PlannedStep& step = steps_.back();
        for (size_t at = 0; at < step.addresses.size(); ++at) {
            const Address buffer = BufferOf(step.addresses[at]);
            step.schedule.waits |= buffer != 0 && (written_.count(buffer) > 0 ||
                                                   (step.isWritten[at] && read_.count(buffer) > 0));
        }
        if (step.schedule.waits) {
            read_.clear();
            written_.clear();
        }
        for (size_t at = 0; at < step.addresses.size(); ++at) {
            (step.isWritten[at] ? written_ : read_).insert(BufferOf(step.addresses[at]));
        }
    }

    const std::vector<PlannedStep>& Steps() const { return steps_; }
    int64_t WorkspaceBytes() const { return workspaceBytes_; }

    // Whether one of the operator's own kernels does it all, with no core waiting for another.
    bool IsOneKernel() const
    {
        return steps_.size() == 1 && steps_[0].schedule.turns == 1 &&
               steps_[0].schedule.kernel <= Kernel::kGeneral;
    }

    uint32_t Cores() const
    {
        uint16_t cores = 1;
        for (const PlannedStep& step : steps_) {
            cores = std::max({cores, step.schedule.cores, step.schedule.lastCores});
        }
        return cores;
    }

    template <typename TilingData>
    void WriteTo(TilingData& data) const
    {
        if (steps_.size() > std::size(data.steps)) {
            call_.Refuse("these arguments need " + std::to_string(steps_.size()) +
                         " steps, and the tiling data holds " + std::to_string(std::size(data.steps)));
        }
        data.count = static_cast<int64_t>(steps_.size());
        for (size_t at = 0; at < steps_.size(); ++at) {
            steps_[at].WriteTo(data.steps[at]);
        }
    }

private:
    // The start of the tensor, or of the piece of the workspace.
    Address BufferOf(Address address) const
    {
        const auto next = allocations_.upper_bound(address);
        return next == allocations_.begin() ? address & ~kOffsetMask : *std::prev(next);
    }

    const TilingCall& call_;
    std::vector<PlannedStep> steps_;
    std::set<Address> allocations_;
    int64_t workspaceBytes_ = 0;
    // The buffers that have been used since the cores last met.
    std::set<Address> read_;
    std::set<Address> written_;
};

}  // namespace opgen::registry
