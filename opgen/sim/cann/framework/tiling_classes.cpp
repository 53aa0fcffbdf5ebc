// Packs a class of BEGIN_TILING_DATA_DEF as the kernel's struct is laid out.
#include "../../runtime/chip/chip.h"
#include "faults.h"
#include "register/tilingdata_base.h"

namespace optiling {

bool TilingDef::AddField(const char* type, const char* name, const void* member, size_t element_bytes,
                         size_t array_size)
{
    fields_.push_back({type, name, static_cast<const char*>(member) - reinterpret_cast<const char*>(this),
                       element_bytes, array_size});
    return true;
}

std::string TilingDef::Packed() const
{
    constexpr size_t kClassAlignment = 8;
    std::string bytes;
    for (const Field& field : fields_) {
        const char* member = reinterpret_cast<const char*>(this) + field.member_offset;
        const bool is_nested = field.element_bytes == 0;
        bytes.resize(opgen_sim::RoundUp(bytes.size(), is_nested ? kClassAlignment : field.element_bytes));
        bytes += is_nested ? reinterpret_cast<const TilingDef*>(member)->Packed()
                           : std::string(member, field.element_bytes * std::max<size_t>(field.array_size, 1));
    }
    bytes.resize(opgen_sim::RoundUp(std::max<size_t>(bytes.size(), 1), kClassAlignment));
    return bytes;
}

void TilingDef::SaveToBuffer(void* buffer, size_t capacity) const
{
    const std::string bytes = Packed();
    if (bytes.size() > capacity) {
        opgen_sim::cann::Break(
            opgen_sim::rules::kTilingData,
            opgen_sim::Format("SaveToBuffer has %zu bytes for a buffer of %zu", bytes.size(), capacity));
    }
    bytes.copy(static_cast<char*>(buffer), bytes.size());
}

}  // namespace optiling
