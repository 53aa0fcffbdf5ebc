#include "generator.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/EmptyTensor.h>
#include <ATen/core/PhiloxRNGEngine.h>
#include <ATen/ops/empty.h>

#include <cstring>
#include <utility>

#include "device.h"
#include "graph.h"
#include "torch_npu/csrc/aten/NPUGeneratorImpl.h"

namespace at_npu {

namespace npu = opgen_sim::npu;

struct NPUGeneratorImpl::Capture {
    uint64_t graph = npu::CurrentCapture();
    at::Tensor seed = at::empty({1}, at::device(npu::kDevice).dtype(at::kLong));
    at::Tensor offset = at::empty({1}, seed.options());
    uint64_t increment = 0;  // of the whole graph
};

NPUGeneratorImpl::NPUGeneratorImpl(c10::DeviceIndex)
    : GeneratorImpl(npu::kDevice, c10::DispatchKeySet(c10::DispatchKey::PrivateUse1)) {}

void NPUGeneratorImpl::set_current_seed(uint64_t seed) {
    seed_ = seed;
    offset_ = 0;
}

uint64_t NPUGeneratorImpl::seed() {
    set_current_seed(c10::detail::getNonDeterministicRandom(true));
    return seed_;
}

void NPUGeneratorImpl::set_offset(uint64_t offset) {
    TORCH_CHECK(offset % 4 == 0, "offset must be a multiple of 4");
    offset_ = offset;
}

void NPUGeneratorImpl::set_state(const c10::TensorImpl& new_state) {
    uint64_t words[2];
    at::detail::check_rng_state(new_state);
    TORCH_CHECK(new_state.numel() == sizeof(words), "RNG state is wrong size");
    std::memcpy(words, new_state.data(), sizeof(words));
    set_offset(words[1]);
    seed_ = words[0];
}

c10::intrusive_ptr<c10::TensorImpl> NPUGeneratorImpl::get_state() const {
    const uint64_t words[] = {seed_, offset_};
    const at::TensorBase state = at::detail::empty_cpu({sizeof(words)}, at::kByte);
    std::memcpy(state.data_ptr(), words, sizeof(words));
    return state.getIntrusivePtr();
}

NPUGeneratorImpl* NPUGeneratorImpl::clone_impl() const {
    auto* const copy = new NPUGeneratorImpl;
    copy->seed_ = seed_;
    copy->offset_ = offset_;
    return copy;
}

NPUGeneratorImpl::Capture& NPUGeneratorImpl::CurrentCapture() {
    std::shared_ptr<Capture> capture = capture_.lock();
    if (!capture || capture->graph != npu::CurrentCapture()) {
        capture_ = capture = std::make_shared<Capture>();
        const auto self = c10::intrusive_ptr<NPUGeneratorImpl>::reclaim_copy(this);
        npu::BeforeEachReplay([self, capture] {
            capture->seed.fill_(static_cast<int64_t>(self->seed_));
            capture->offset.fill_(static_cast<int64_t>(self->offset_));
            self->offset_ += capture->increment;
        });
    }
    return *capture;
}

PhiloxNpuState NPUGeneratorImpl::philox_npu_state(uint64_t increment) {
    increment = (increment + 3) / 4 * 4;
    if (npu::CurrentCapture() == 0) {
        return {{.val = seed_}, {.val = std::exchange(offset_, offset_ + increment)}};
    }
    Capture& capture = CurrentCapture();
    const uint64_t within = std::exchange(capture.increment, capture.increment + increment);
    return {{.ptr = &capture.seed}, {.ptr = &capture.offset}, within, /*captured_=*/true};
}

const at::Generator& detail::getDefaultNPUGenerator(c10::DeviceIndex device_index) {
    npu::CheckDeviceIndex(device_index);
    return npu::DefaultGenerator();
}

}  // namespace at_npu

namespace opgen_sim::npu {

at::Generator NewGenerator() { return at::make_generator<at_npu::NPUGeneratorImpl>(); }

const at::Generator& DefaultGenerator() {
    static const auto& generator = *new at::Generator(NewGenerator());
    return generator;
}

at::Generator HostGenerator(const at::Generator& generator) {
    TORCH_CHECK(generator.device().is_privateuseone(),
                "Expected a 'npu' device type for generator but found '", generator.device().type(), "'");
    auto* const state = generator.get<at_npu::NPUGeneratorImpl>();
    const uint64_t offset = state->get_offset();
    state->set_offset(offset + 4);
    return at::detail::createCPUGenerator(at::Philox4_32(state->current_seed(), 0, offset / 4)());
}

}  // namespace opgen_sim::npu
