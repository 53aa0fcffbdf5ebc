#pragma once

#include <vector>

#include "exe_graph/runtime/tiling_parse_context.h"

namespace gert {

// Its bytes start as nonsense, and no constructor runs on them.
class TilingData {
public:
    explicit TilingData(size_t capacity);

    size_t GetCapacity() const { return capacity_; }
    size_t GetDataSize() const { return size_; }
    void SetDataSize(size_t bytes);
    void* GetData() { return bytes_.data(); }
    const void* GetData() const { return bytes_.data(); }
    bool Overran() const;  // the simulator's own

private:
    std::vector<uint8_t> bytes_;
    size_t capacity_;
    size_t size_ = 0;
};

class TilingContext : public ExtendedKernelContext {
public:
    static constexpr size_t kUnsetWorkspace = 0xA5A5A5A5A5A5A5A5;

    TilingContext(opgen_sim::cann::Node& node, const void* compile_info, size_t capacity)
        : ExtendedKernelContext(node), compile_info_(compile_info), data_(capacity)
    {
    }

    const Tensor* GetInputTensor(size_t index) const { return PresentInput(index); }
    const Tensor* GetOptionalInputTensor(size_t index) const { return DefinedInput(index); }
    const Tensor* GetRequiredInputTensor(size_t index) const { return DefinedInput(index); }
    const StorageShape* GetInputShape(size_t index) const { return ShapeOf(PresentInput(index)); }
    const StorageShape* GetOptionalInputShape(size_t index) const { return ShapeOf(DefinedInput(index)); }
    const StorageShape* GetRequiredInputShape(size_t index) const { return ShapeOf(DefinedInput(index)); }
    const StorageShape* GetOutputShape(size_t index) const { return ShapeOf(Output(index)); }

    fe::PlatFormInfos* GetPlatformInfo() const;
    const void* GetCompileInfo() const { return compile_info_; }
    template <typename T>
    const T* GetCompileInfo() const
    {
        return static_cast<const T*>(compile_info_);
    }

    TilingData* GetRawTilingData() { return &data_; }
    template <typename T>
    T* GetTilingData()
    {
        data_.SetDataSize(sizeof(T));
        return static_cast<T*>(data_.GetData());
    }

    size_t* GetWorkspaceSizes(size_t count);
    size_t GetWorkspaceNum() const { return workspace_count_; }

    uint64_t GetTilingKey() const { return key_; }
    uint32_t GetBlockDim() const { return blocks_; }
    uint32_t GetSimdNumBlocks() const { return blocks_; }
    uint32_t GetScheduleMode() const { return schedule_mode_; }
    uint32_t GetLocalMemorySize() const { return local_memory_bytes_; }
    ge::graphStatus SetTilingKey(uint64_t key) { return Set(key_, key); }
    ge::graphStatus SetBlockDim(uint32_t blocks) { return Set(blocks_, blocks); }
    ge::graphStatus SetSimdNumBlocks(uint32_t blocks) { return Set(blocks_, blocks); }
    ge::graphStatus SetScheduleMode(uint32_t mode) { return Set(schedule_mode_, mode); }
    ge::graphStatus SetLocalMemorySize(uint32_t bytes) { return Set(local_memory_bytes_, bytes); }
    ge::graphStatus SetDynUBufSize(uint32_t bytes) { return Set(local_memory_bytes_, bytes); }

private:
    static const StorageShape* ShapeOf(const Tensor* tensor)
    {
        return tensor ? &tensor->GetShape() : nullptr;
    }

    template <typename T>
    static ge::graphStatus Set(T& field, T value)
    {
        field = value;
        return ge::GRAPH_SUCCESS;
    }

    const void* compile_info_;
    TilingData data_;
    uint64_t key_ = 0;
    uint32_t blocks_ = 0;
    uint32_t schedule_mode_ = 0;
    uint32_t local_memory_bytes_ = 0;
    size_t workspace_count_ = 0;
    size_t workspace_bytes_ = kUnsetWorkspace;
};

}  // namespace gert
