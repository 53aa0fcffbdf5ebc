// A launch that is ready to start.
#pragma once

namespace opgen {

// Starts a kernel on a stream. It holds its tiling by value, since it runs after the call has returned.
// It is no std::function, because kernel files and host files may see different C++ libraries.
class Launch {
public:
    virtual ~Launch() = default;
    virtual void Start(void* stream) const = 0;
};

// The caller owns the result.
template <typename Callable>
const Launch* NewLaunch(const Callable& start)
{
    struct Holder final : Launch {
        explicit Holder(const Callable& held) : callable(held) {}
        void Start(void* stream) const override { callable(stream); }
        Callable callable;
    };
    return new Holder(start);
}

}  // namespace opgen
