#pragma once

#include "exe_graph/runtime/extended_kernel_context.h"

namespace fe {
class PlatFormInfos {};
}  // namespace fe

namespace gert {

class TilingParseContext : public ExtendedKernelContext {
public:
    TilingParseContext(opgen_sim::cann::Node& node, void* compile_info)
        : ExtendedKernelContext(node), compile_info_(compile_info)
    {
    }

    fe::PlatFormInfos* GetPlatformInfo() const;
    template <typename T>
    T* GetCompiledInfo()
    {
        return static_cast<T*>(compile_info_);
    }

private:
    void* compile_info_;
};

}  // namespace gert
