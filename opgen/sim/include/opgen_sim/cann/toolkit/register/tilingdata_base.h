// Tiling data that only the host defines. The build writes the kernel a plain struct of the same name and fields.
#pragma once

#include <algorithm>

#include "register/op_impl_registry.h"

namespace optiling {

class TilingDef {
public:
    struct Field {
        const char* type;
        const char* name;
        ptrdiff_t member_offset;
        size_t element_bytes;  // 0 for a nested class
        size_t array_size;     // 0 if it is no array
    };

    // Each field is aligned to its element's size, and a class to 8 bytes.
    size_t GetDataSize() const { return Packed().size(); }
    void SaveToBuffer(void* buffer, size_t capacity) const;

    const std::vector<Field>& Fields() const { return fields_; }  // the simulator's own

protected:
    bool AddField(const char* type, const char* name, const void* member, size_t element_bytes,
                  size_t array_size);

private:
    std::string Packed() const;

    std::vector<Field> fields_;
};

}  // namespace optiling

namespace opgen_sim::cann {

bool AddTilingClass(const char* owner, const char* name, const optiling::TilingDef& example, OPGEN_SIM_SITE);

template <typename T>
constexpr bool kIsTilingField =
    (std::is_integral_v<T> && !std::is_same_v<T, bool>) || std::is_same_v<T, float>;

}  // namespace opgen_sim::cann

#define BEGIN_TILING_DATA_DEF(Name) struct Name : ::optiling::TilingDef {
#define END_TILING_DATA_DEF };

#define OPGEN_SIM_TILING_FIELD(type, name, array_size)                \
    static_assert(::opgen_sim::cann::kIsTilingField<type>,            \
                  "[dtype] a tiling field is an integer or a float"); \
    bool name##_added_ = AddField(#type, #name, &name##_, sizeof(type), array_size);

#define TILING_DATA_FIELD_DEF(type, name)            \
private:                                             \
    type name##_ = 0;                                \
    OPGEN_SIM_TILING_FIELD(type, name, 0)            \
public:                                              \
    void set_##name(type value) { name##_ = value; } \
    type get_##name() const { return name##_; }

#define TILING_DATA_FIELD_DEF_ARR(type, size, name)                             \
private:                                                                        \
    type name##_[size] = {};                                                    \
    OPGEN_SIM_TILING_FIELD(type, name, size)                                    \
public:                                                                         \
    void set_##name(const type* values) { std::copy_n(values, size, name##_); } \
    type* get_##name() { return name##_; }

#define TILING_DATA_FIELD_DEF_STRUCT(Type, name) \
    Type name;                                   \
    bool name##_added_ = AddField(#Type, #name, static_cast<::optiling::TilingDef*>(&name), 0, 0);

// `owner` is the operator's type, that with _KEY for one tiling key, or a nested class's name with Op.
#define REGISTER_TILING_DATA_CLASS(owner, Name)                  \
    [[maybe_unused]] static const bool opgen_sim_##owner##Name = \
        ::opgen_sim::cann::AddTilingClass(#owner, #Name, Name());
