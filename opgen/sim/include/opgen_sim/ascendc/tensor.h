// LocalTensor, GlobalTensor and LocalMemAllocator.
#pragma once

#include "opgen_sim/ascendc/dtypes.h"
#include "opgen_sim/calls/buffers.h"
#include "opgen_sim/calls/sampling.h"
#include "opgen_sim/calls/transfer.h"

namespace AscendC {

enum class TPosition : int32_t {
    GM, A1, A2, B1, B2, C1, C2, CO1, CO2, VECIN, VECOUT, VECCALC, LCM = VECCALC, SPM, TSCM, C2PIPE2GM, MAX,
};
using QuePosition = TPosition;

enum class Hardware : uint8_t { GM, UB, L1, L0A, L0B, L0C, BIAS, FIXBUF, MAX };
enum class CacheMode { CACHE_MODE_DISABLE, CACHE_MODE_NORMAL, CACHE_MODE_LAST, CACHE_MODE_PERSISTENT = 4 };
enum class CacheRwMode { READ = 1, WRITE, RW };

}  // namespace AscendC

namespace opgen_sim {

constexpr bool IsInUb(AscendC::TPosition position)
{
    return position >= AscendC::TPosition::VECIN && position <= AscendC::TPosition::VECCALC;
}

// Every place outside UB becomes kGm, which the library refuses for a local tensor.
constexpr Position PositionOf(AscendC::TPosition position)
{
    return IsInUb(position) ? Position(int(position) - int(AscendC::TPosition::VECIN) + 1) : Position::kGm;
}

// What tensor(index) gives. A plain reference would hide whether the kernel reads or writes.
template <typename Tensor, typename T>
struct ElementRef {
    Tensor tensor;
    int64_t index;
    Site site;

    operator T() const { return tensor.GetValue(index, site); }

    // A 16-bit float converts once more, as it would through a reference.
    template <typename U, typename = std::enable_if_t<std::is_class_v<T> && std::is_arithmetic_v<U>>>
    explicit operator U() const
    {
        return U(tensor.GetValue(index, site));
    }

    void operator=(T value) const { tensor.SetValue(index, value, site); }
    void operator=(const ElementRef& other) const { *this = T(other); }
    void operator+=(T value) const { *this = T(T(*this) + value); }
    void operator-=(T value) const { *this = T(T(*this) - value); }
    void operator*=(T value) const { *this = T(T(*this) * value); }
    void operator/=(T value) const { *this = T(T(*this) / value); }
    void operator|=(T value) const { *this = T(T(*this) | value); }
    void operator&=(T value) const { *this = T(T(*this) & value); }
    void operator^=(T value) const { *this = T(T(*this) ^ value); }
};

}  // namespace opgen_sim

namespace AscendC {

template <typename T>
class LocalTensor {
public:
    using PrimType = T;

    LocalTensor() = default;
    explicit LocalTensor(const opgen_sim::UbRef& place) : ref(place) {}

    // `address` is in bytes and `size` in elements.
    LocalTensor(TPosition position, uint32_t address, uint32_t size, OPGEN_SIM_SITE)
        : ref(opgen_sim::PlaceTensor(opgen_sim::PositionOf(position), address, int64_t(size) * sizeof(T),
                                     {"LocalTensor", site}))
    {
    }

    LocalTensor operator[](uint32_t offset) const
    {
        LocalTensor slice = *this;
        slice.ref.address += int64_t(offset) * sizeof(T);
        return slice;
    }

    opgen_sim::ElementRef<LocalTensor, T> operator()(uint32_t index, OPGEN_SIM_SITE) const
    {
        return {*this, index, site};
    }

    T GetValue(uint32_t index, OPGEN_SIM_SITE) const
    {
        T value;
        opgen_sim::LoadUbScalar(&value, ref, index, sizeof(T), opgen_sim::kScalarKind<T>, {"GetValue", site});
        return value;
    }

    template <typename U>
    void SetValue(uint32_t index, U value, OPGEN_SIM_SITE) const
    {
        const T converted = static_cast<T>(value);
        opgen_sim::StoreUbScalar(&converted, ref, index, sizeof(T), {"SetValue", site});
    }

    template <typename U>
    LocalTensor<U> ReinterpretCast() const
    {
        return LocalTensor<U>(ref);
    }

    uint32_t GetSize() const { return GetLength() / sizeof(T); }
    uint32_t GetLength() const { return uint32_t(ref.end - ref.address); }
    void SetSize(uint32_t size) { ref.end = ref.address + int64_t(size) * sizeof(T); }
    void SetBufferLen(uint32_t bytes) { ref.end = ref.address + bytes; }
    int32_t GetPosition() const { return int32_t(TPosition::VECIN) + int32_t(ref.position) - 1; }

    uint64_t GetPhyAddr(uint32_t offset = 0, OPGEN_SIM_SITE) const
    {
        return reinterpret_cast<uint64_t>(opgen_sim::UbPointer((*this)[offset].ref, {"GetPhyAddr", site}));
    }

    opgen_sim::UbRef ref;
};

template <typename T>
class GlobalTensor {
public:
    using PrimType = T;

    // As on the chip, `size` limits nothing: the bounds are those of the tensor that `buffer` points into.
    void SetGlobalBuffer(T* buffer, uint64_t size = 0)
    {
        ref = {buffer, 0, false};
        size_ = size;
    }

    GlobalTensor operator[](uint64_t offset) const
    {
        GlobalTensor slice = *this;
        slice.ref.offset = int64_t(uint64_t(ref.offset) + offset * sizeof(T));
        slice.size_ = size_ > offset ? size_ - offset : 0;
        return slice;
    }

    opgen_sim::ElementRef<GlobalTensor, T> operator()(uint64_t index, OPGEN_SIM_SITE) const
    {
        return {*this, int64_t(index), site};
    }

    std::remove_const_t<T> GetValue(uint64_t index, OPGEN_SIM_SITE) const
    {
        std::remove_const_t<T> value;
        opgen_sim::LoadGmScalar(&value, (*this)[index].ref, sizeof(T), opgen_sim::ScalarPath::kCached,
                                {"GetValue", site});
        return value;
    }

    void SetValue(uint64_t index, T value, OPGEN_SIM_SITE) const
    {
        opgen_sim::StoreGmScalar(&value, (*this)[index].ref, sizeof(T), opgen_sim::ScalarPath::kCached,
                                 {"SetValue", site});
    }

    template <CacheRwMode = CacheRwMode::RW>
    void SetL2CacheHint(CacheMode mode)
    {
        ref.bypasses_l2 = mode == CacheMode::CACHE_MODE_DISABLE;
    }

    template <typename U>
    GlobalTensor<U> ReinterpretCast() const
    {
        GlobalTensor<U> result;
        result.SetGlobalBuffer(nullptr, size_ * sizeof(T) / sizeof(U));
        result.ref = ref;
        return result;
    }

    const T* GetPhyAddr() const { return GetPhyAddr(0); }

    T* GetPhyAddr(uint64_t offset) const
    {
        return reinterpret_cast<T*>(reinterpret_cast<uintptr_t>(ref.base) + ref.offset + offset * sizeof(T));
    }

    uint64_t GetSize() const { return size_; }

    opgen_sim::GmRef ref;

private:
    uint64_t size_ = 0;
};

template <Hardware hardware = Hardware::UB>
class LocalMemAllocator {
    static_assert(hardware == Hardware::UB, "[unsupported] cube buffers: the simulator models vector cores");

public:
    uint32_t GetCurAddr() const { return next_; }

    template <TPosition position, typename T>
    LocalTensor<T> Alloc(uint32_t size, OPGEN_SIM_SITE)
    {
        const LocalTensor<T> tensor(position, next_, size, site);
        next_ += (size * sizeof(T) + ONE_BLK_SIZE - 1) / ONE_BLK_SIZE * ONE_BLK_SIZE;
        return tensor;
    }

    template <TPosition position, typename T, uint32_t size>
    LocalTensor<T> Alloc(OPGEN_SIM_SITE)
    {
        return Alloc<position, T>(size, site);
    }

    template <typename T>
    LocalTensor<T> Alloc(uint32_t size, OPGEN_SIM_SITE)
    {
        return Alloc<TPosition::VECCALC, T>(size, site);
    }

    template <typename T, uint32_t size>
    LocalTensor<T> Alloc(OPGEN_SIM_SITE)
    {
        return Alloc<TPosition::VECCALC, T>(size, site);
    }

private:
    uint32_t next_ = 0;
};

}  // namespace AscendC
