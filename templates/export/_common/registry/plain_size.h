// The code that derives shapes is written over PyTorch's symbolic sizes. Here every size is a plain number.
// This is opgen::c10, which that code finds first, and which cannot clash with PyTorch's own.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <ostream>

namespace opgen::c10 {

class SymInt {
public:
    SymInt(int64_t value = 0) : value_(value) {}

    int64_t guard_int(const char*, int) const { return value_; }
    std::optional<int64_t> maybe_as_int() const { return value_; }
    SymInt max(SymInt other) const { return std::max(value_, other.value_); }
    SymInt min(SymInt other) const { return std::min(value_, other.value_); }

    // These wrap, since a caller's sizes may be anything.
    friend SymInt operator+(SymInt a, SymInt b) { return static_cast<int64_t>(a.Bits() + b.Bits()); }
    friend SymInt operator-(SymInt a, SymInt b) { return static_cast<int64_t>(a.Bits() - b.Bits()); }
    friend SymInt operator*(SymInt a, SymInt b) { return static_cast<int64_t>(a.Bits() * b.Bits()); }
    friend SymInt operator-(SymInt a) { return 0 - a; }
    friend SymInt operator/(SymInt a, SymInt b) { return a.value_ / b.value_; }
    friend SymInt operator%(SymInt a, SymInt b) { return a.value_ % b.value_; }
    SymInt& operator+=(SymInt other) { return *this = *this + other; }
    SymInt& operator*=(SymInt other) { return *this = *this * other; }

    friend bool operator==(SymInt a, SymInt b) { return a.value_ == b.value_; }
    friend bool operator!=(SymInt a, SymInt b) { return a.value_ != b.value_; }
    friend bool operator<(SymInt a, SymInt b) { return a.value_ < b.value_; }
    friend bool operator<=(SymInt a, SymInt b) { return a.value_ <= b.value_; }
    friend bool operator>(SymInt a, SymInt b) { return a.value_ > b.value_; }
    friend bool operator>=(SymInt a, SymInt b) { return a.value_ >= b.value_; }
    friend std::ostream& operator<<(std::ostream& out, SymInt size) { return out << size.value_; }

private:
    uint64_t Bits() const { return static_cast<uint64_t>(value_); }

    int64_t value_;
};

}  // namespace opgen::c10
