// What is known to have finished before what, among the pipes of one core.
//
// The simulator runs a kernel's calls one after another, but the chip's pipes run side by side. So each
// instruction gets a tick on its pipe, and each pipe keeps the last tick of every pipe that it has waited for
// (a vector clock). An access is safe only if the access before it has a tick within that.
#pragma once

#include <array>
#include <string>

#include "../chip/chip.h"
#include "opgen_sim/calls/sync.h"

namespace opgen_sim {

constexpr int kPipes = 4;

const char* NameOf(Pipe pipe);
std::string NameOf(Event event);

class PipeOrder {
public:
    // Ticks go on counting from one block to the next, so that what UB remembers need not be cleared.
    // Returns true when they had to start again from zero after all.
    bool StartBlock();

    void Issue(Pipe pipe, Site site);
    void NameLastIssue(Site site) { sites_[int(pipe_)][tick() % kSitesKept] = site; }

    // Of the instruction last issued: its pipe, its tick, and the last tick of `other` that it comes after.
    Pipe pipe() const { return pipe_; }
    uint32_t tick() const { return issued_[int(pipe_)]; }
    uint32_t Finished(Pipe other) const { return waited_[int(pipe_)][int(other)]; }

    uint32_t Issued(Pipe pipe) const { return issued_[int(pipe)]; }
    uint32_t Awaited(Pipe by, Pipe other) const { return waited_[int(by)][int(other)]; }

    Site SiteOf(Pipe pipe, uint32_t tick) const;  // no file if that was long ago

    // Auto-sync makes a scalar access wait for the instruction that it depends on.
    void WaitInScalar(Pipe other, uint32_t tick);

    void Await(Pipe by, Pipe other) { waited_[int(by)][int(other)] = issued_[int(other)]; }
    void Drain(Pipe pipe) { Await(pipe, pipe); }
    void DrainAll();

    void Set(Event event, int id, Call call);
    void Wait(Event event, int id);
    void CheckNoFlagIsLeft() const;

    int FetchId(Event event);
    int AllocId(Event event);
    void ReleaseId(Event event, int id);
    void ReleaseAllIds();
    void CheckKernelMayUse(Event event, int id);

private:
    using Clock = std::array<uint32_t, kPipes>;
    static constexpr uint32_t kSitesKept = 1024;

    struct Flag {
        bool is_set;
        bool allocated;
        bool handed_out;
        Call setter;
        Clock finished;
    };

    Flag& FlagOf(Event event, int id);
    void Join(Pipe pipe, const Clock& finished);

    Pipe pipe_ = Pipe::kScalar;
    Clock issued_{};
    std::array<Clock, kPipes> waited_{};
    Flag flags_[kPipes][kPipes][kEventIds]{};
    Site sites_[kPipes][kSitesKept]{};
};

}  // namespace opgen_sim
