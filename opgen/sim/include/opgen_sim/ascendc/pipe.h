// TPipe and what it hands out: queues, scratch buffers, pools and event ids.
#pragma once

#include "opgen_sim/ascendc/sync.h"
#include "opgen_sim/ascendc/tensor.h"

namespace opgen_sim {

constexpr Route RouteOf(AscendC::TPosition src, AscendC::TPosition dst)
{
    return src == AscendC::TPosition::GM   ? Route{Pipe::kMte2, Pipe::kVector}
           : dst == AscendC::TPosition::GM ? Route{Pipe::kVector, Pipe::kMte3}
                                           : Route{Pipe::kMte2, Pipe::kMte3};
}

}  // namespace opgen_sim

namespace AscendC {

template <TPosition src, TPosition dst, int32_t depth, auto mask = 0>
class TQueBind {
    static_assert((opgen_sim::IsInUb(src) || src == TPosition::GM) &&
                      (opgen_sim::IsInUb(dst) || dst == TPosition::GM),
                  "[unsupported] cube queues: the simulator models vector cores");

public:
    template <typename T>
    LocalTensor<T> AllocTensor(OPGEN_SIM_SITE)
    {
        static_assert(depth != 0, "a queue of depth 0 takes the tensor as an argument: AllocTensor(tensor)");
        return LocalTensor<T>(opgen_sim::AllocFromQueue(id_, {"AllocTensor", site}));
    }

    template <typename T>
    void AllocTensor(LocalTensor<T>& tensor, OPGEN_SIM_SITE)
    {
        static_assert(depth == 0, "AllocTensor(tensor) needs a queue of depth 0");
        tensor.ref = opgen_sim::AllocFromQueue(id_, {"AllocTensor", site});
    }

    template <typename T>
    bool EnQue(const LocalTensor<T>& tensor, OPGEN_SIM_SITE)
    {
        opgen_sim::Enqueue(id_, tensor.ref, nullptr, {"EnQue", site});
        return true;
    }

    template <TPosition from, TPosition to, typename T>
    bool EnQue(const LocalTensor<T>& tensor, OPGEN_SIM_SITE)
    {
        const opgen_sim::Route route = opgen_sim::RouteOf(from, to);
        opgen_sim::Enqueue(id_, tensor.ref, &route, {"EnQue", site});
        return true;
    }

    template <typename T>
    LocalTensor<T> DeQue(OPGEN_SIM_SITE)
    {
        static_assert(depth != 0, "a queue of depth 0 takes the tensor as an argument: DeQue(tensor)");
        return LocalTensor<T>(opgen_sim::Dequeue(id_, nullptr, {"DeQue", site}));
    }

    template <typename T>
    void DeQue(LocalTensor<T>& tensor, OPGEN_SIM_SITE)
    {
        static_assert(depth == 0, "DeQue(tensor) needs a queue of depth 0");
        tensor.ref = opgen_sim::Dequeue(id_, nullptr, {"DeQue", site});
    }

    template <TPosition from, TPosition to, typename T>
    LocalTensor<T> DeQue(OPGEN_SIM_SITE)
    {
        const opgen_sim::Route route = opgen_sim::RouteOf(from, to);
        return LocalTensor<T>(opgen_sim::Dequeue(id_, &route, {"DeQue", site}));
    }

    template <typename T>
    void FreeTensor(LocalTensor<T>& tensor, OPGEN_SIM_SITE)
    {
        opgen_sim::FreeToQueue(id_, tensor.ref, {"FreeTensor", site});
    }

    void FreeAllEvent(OPGEN_SIM_SITE) { opgen_sim::FreeQueueEvents(id_, {"FreeAllEvent", site}); }

    int32_t GetTensorCountInQue(OPGEN_SIM_SITE) const
    {
        return opgen_sim::CountQueue(id_, {"GetTensorCountInQue", site}).queued;
    }

    bool HasTensorInQue(OPGEN_SIM_SITE) const { return GetTensorCountInQue(site) > 0; }
    bool VacantInQue(OPGEN_SIM_SITE) const { return GetTensorCountInQue(site) < depth; }

    bool HasIdleBuffer(OPGEN_SIM_SITE) const
    {
        return opgen_sim::CountQueue(id_, {"HasIdleBuffer", site}).idle > 0;
    }

    void Attach(opgen_sim::PoolId pool, int64_t buffers, int64_t bytes, opgen_sim::Site site)
    {
        const opgen_sim::Position position = opgen_sim::PositionOf(src == TPosition::GM ? dst : src);
        id_ = opgen_sim::InitQueue(pool, position, opgen_sim::RouteOf(src, dst), depth, buffers, bytes,
                                   {"InitBuffer", site});
    }

private:
    opgen_sim::QueueId id_ = 0;
};

template <TPosition position, int32_t depth, auto mask = 0>
class TQue : public TQueBind<position == TPosition::VECIN ? TPosition::GM : position,
                             position == TPosition::VECIN ? position : TPosition::GM, depth, mask> {};

template <TPosition position = TPosition::LCM>
class TBuf {
    static_assert(opgen_sim::IsInUb(position),
                  "[unsupported] cube buffers: the simulator models vector cores");

public:
    template <typename T>
    LocalTensor<T> Get(OPGEN_SIM_SITE) const
    {
        return LocalTensor<T>(opgen_sim::SliceScratch(whole_, 0, -1, {"Get", site}));
    }

    template <typename T>
    LocalTensor<T> Get(uint32_t size, OPGEN_SIM_SITE) const
    {
        return LocalTensor<T>(opgen_sim::SliceScratch(whole_, 0, int64_t(size) * sizeof(T), {"Get", site}));
    }

    // `size` is in elements and `offset` in bytes.
    template <typename T>
    LocalTensor<T> GetWithOffset(uint32_t size, uint32_t offset, OPGEN_SIM_SITE) const
    {
        return LocalTensor<T>(
            opgen_sim::SliceScratch(whole_, offset, int64_t(size) * sizeof(T), {"GetWithOffset", site}));
    }

    // The calls of a queue exist here too, and order nothing.
    template <typename T> LocalTensor<T> AllocTensor(OPGEN_SIM_SITE) const { return Get<T>(site); }
    template <typename T> LocalTensor<T> DeQue(OPGEN_SIM_SITE) const { return Get<T>(site); }
    template <typename T> void EnQue(const LocalTensor<T>&) const {}
    template <typename T> void FreeTensor(LocalTensor<T>&) const {}

    void Attach(opgen_sim::PoolId pool, int64_t bytes, opgen_sim::Site site)
    {
        whole_ = opgen_sim::InitScratch(pool, opgen_sim::PositionOf(position), bytes, {"InitBuffer", site});
    }

private:
    opgen_sim::UbRef whole_;
};

}  // namespace AscendC

namespace opgen_sim {

// What TPipe and TBufPool have in common: both share their memory out to queues, buffers and pools.
class BufferSource {
public:
    template <typename Queue>
    bool InitBuffer(Queue& queue, uint8_t buffers, uint32_t bytes, OPGEN_SIM_SITE)
    {
        queue.Attach(pool_, buffers, bytes, site);
        return true;
    }

    template <AscendC::TPosition position>
    bool InitBuffer(AscendC::TBuf<position>& buffer, uint32_t bytes, OPGEN_SIM_SITE)
    {
        buffer.Attach(pool_, bytes, site);
        return true;
    }

    template <typename Pool>
    bool InitBufPool(Pool& pool, uint32_t bytes, OPGEN_SIM_SITE)
    {
        pool.pool_ = InitPool(pool_, bytes, Pool::kMaxBuffers, 0, {"InitBufPool", site});
        return true;
    }

    template <typename Pool>
    bool InitBufPool(Pool& pool, uint32_t bytes, BufferSource& shared, OPGEN_SIM_SITE)
    {
        pool.pool_ = InitPool(pool_, bytes, Pool::kMaxBuffers, shared.pool_, {"InitBufPool", site});
        return true;
    }

protected:
    explicit BufferSource(PoolId pool) : pool_(pool) {}
    PoolId pool_;
};

}  // namespace opgen_sim

namespace AscendC {

template <TPosition position, uint32_t max_buffers = 4>
class TBufPool : public opgen_sim::BufferSource {
public:
    static constexpr int kMaxBuffers = max_buffers;

    TBufPool() : BufferSource(-1) {}
    void Reset(OPGEN_SIM_SITE) { opgen_sim::ResetPool(pool_, {"Reset", site}); }
};

class TPipe : public opgen_sim::BufferSource {
public:
    TPipe(OPGEN_SIM_SITE) : BufferSource(0), site_(site) { opgen_sim::CreatePipe(this, {"TPipe", site}); }
    TPipe(const TPipe&) = delete;
    TPipe& operator=(const TPipe&) = delete;
    ~TPipe() { opgen_sim::DestroyPipe(this, {"~TPipe", site_}); }

    void Init(OPGEN_SIM_SITE) { opgen_sim::CreatePipe(this, {"Init", site}); }
    void Reset(OPGEN_SIM_SITE) { opgen_sim::ResetPipe({"Reset", site}); }
    void Destroy(OPGEN_SIM_SITE) { opgen_sim::DestroyPipe(this, {"Destroy", site}); }

    TEventID FetchEventID(HardEvent event, OPGEN_SIM_SITE)
    {
        return opgen_sim::FetchEventId(opgen_sim::EventOf(event), {"FetchEventID", site});
    }

    template <HardEvent event>
    TEventID FetchEventID(OPGEN_SIM_SITE)
    {
        return FetchEventID(event, site);
    }

    template <HardEvent event>
    TEventID AllocEventID(OPGEN_SIM_SITE)
    {
        return opgen_sim::AllocEventId(opgen_sim::EventOf(event), {"AllocEventID", site});
    }

    template <HardEvent event>
    void ReleaseEventID(TEventID id, OPGEN_SIM_SITE)
    {
        opgen_sim::ReleaseEventId(opgen_sim::EventOf(event), id, {"ReleaseEventID", site});
    }

private:
    opgen_sim::Site site_;
};

}  // namespace AscendC

inline AscendC::TPipe* GetTPipePtr(OPGEN_SIM_SITE)
{
    return static_cast<AscendC::TPipe*>(opgen_sim::CurrentPipe({"GetTPipePtr", site}));
}
