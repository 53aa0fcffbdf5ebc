// The simulator's stand-in for torch_npu's generator, whose state is a Philox seed and offset.
#pragma once

#include <ATen/core/Generator.h>
#include <ATen/core/Tensor.h>

#include <memory>

namespace at_npu {

// During a graph's capture it points at two tensors on the device, which each replay fills.
struct PhiloxNpuState {
    union Payload {
        uint64_t val;
        at::Tensor* ptr;
    };

    Payload seed_{};
    Payload offset_{};
    uint64_t offset_intragraph_ = 0;
    bool captured_ = false;
};

struct NPUGeneratorImpl : c10::GeneratorImpl {
    explicit NPUGeneratorImpl(c10::DeviceIndex device_index = -1);

    void set_current_seed(uint64_t seed) override;
    uint64_t current_seed() const override { return seed_; }
    uint64_t seed() override;
    void set_offset(uint64_t offset) override;
    uint64_t get_offset() const override { return offset_; }
    void set_state(const c10::TensorImpl& new_state) override;
    c10::intrusive_ptr<c10::TensorImpl> get_state() const override;
    // The state as it is, before the offset moves on by `increment`, rounded up to a multiple of 4.
    PhiloxNpuState philox_npu_state(uint64_t increment);
    static c10::DeviceType device_type() { return c10::DeviceType::PrivateUse1; }

private:
    struct Capture;

    NPUGeneratorImpl* clone_impl() const override;
    Capture& CurrentCapture();

    uint64_t seed_ = c10::default_rng_seed_val;
    uint64_t offset_ = 0;
    std::weak_ptr<Capture> capture_;  // the graph owns it
};

namespace detail {

const at::Generator& getDefaultNPUGenerator(c10::DeviceIndex device_index = -1);

}  // namespace detail
}  // namespace at_npu
