#pragma once

#include <cstddef>
#include <cstdint>
#include <tuple>
#include <type_traits>

#ifndef __CCE_AICORE__
#define __aicore__
#define __global__
#define __gm__
#endif

namespace Ops::Base {

// A list of types.
template <typename... Items>
struct Elems {
    static constexpr size_t Size = sizeof...(Items);

    template <int index>
    using At = std::tuple_element_t<index, std::tuple<Items...>>;
    template <typename... More>
    using Append = Elems<Items..., More...>;

    // -1 if it is not there.
    template <typename Item>
    static constexpr int GetIndex()
    {
        int index = 0;
        return (... || (++index, std::is_same_v<Item, Items>)) ? index - 1 : -1;
    }
};

}  // namespace Ops::Base
