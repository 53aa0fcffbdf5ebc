#include "pipe_order.h"

#include <algorithm>
#include <cstring>

#include "core.h"

namespace opgen_sim {
namespace {

constexpr int kFirstReservedId = 6;

}  // namespace

const char* NameOf(Pipe pipe)
{
    constexpr const char* names[] = {"S", "V", "MTE2", "MTE3"};
    return names[int(pipe)];
}

std::string NameOf(Event event) { return Format("%s_%s", NameOf(event.from), NameOf(event.to)); }

bool PipeOrder::StartBlock()
{
    const bool restart = *std::max_element(issued_.begin(), issued_.end()) > UINT32_MAX / 4;
    if (restart) {
        issued_ = {};
    }
    DrainAll();
    std::memset(flags_, 0, sizeof(flags_));
    return restart;
}

void PipeOrder::Join(Pipe pipe, const Clock& finished)
{
    for (int other = 0; other < kPipes; ++other) {
        waited_[int(pipe)][other] = std::max(waited_[int(pipe)][other], finished[other]);
    }
}

void PipeOrder::Issue(Pipe pipe, Site site)
{
    pipe_ = pipe;
    Join(pipe, waited_[int(Pipe::kScalar)]);  // the scalar unit is what hands instructions to the others
    sites_[int(pipe)][++issued_[int(pipe)] % kSitesKept] = site;
}

Site PipeOrder::SiteOf(Pipe pipe, uint32_t tick) const
{
    return issued_[int(pipe)] - tick < kSitesKept ? sites_[int(pipe)][tick % kSitesKept] : Site{};
}

void PipeOrder::WaitInScalar(Pipe other, uint32_t tick)
{
    uint32_t& waited = waited_[int(Pipe::kScalar)][int(other)];
    waited = std::max(waited, tick);
}

void PipeOrder::DrainAll() { waited_.fill(issued_); }

PipeOrder::Flag& PipeOrder::FlagOf(Event event, int id)
{
    if (id < 0 || id >= kEventIds) {
        Fail(rules::kEventId, Format("event %s has ids 0 to 7, and no id %d", NameOf(event).c_str(), id));
    }
    return flags_[int(event.from)][int(event.to)][id];
}

void PipeOrder::Set(Event event, int id, Call call)
{
    Flag& flag = FlagOf(event, id);
    if (flag.is_set) {
        Fail(rules::kEvent, Format("%s sets event %s id %d, which is still set from the %s at %s", call.name,
                                   NameOf(event).c_str(), id, flag.setter.name,
                                   ShortPlace(flag.setter.site).c_str()));
    }
    Join(event.from, waited_[int(Pipe::kScalar)]);
    flag.is_set = true;
    flag.setter = call;
    flag.finished = waited_[int(event.from)];
    flag.finished[int(event.from)] = issued_[int(event.from)];
}

void PipeOrder::Wait(Event event, int id)
{
    Flag& flag = FlagOf(event, id);
    if (!flag.is_set) {
        Fail(rules::kEvent, Format("nothing has set event %s id %d, so this wait would hang the core",
                                   NameOf(event).c_str(), id));
    }
    flag.is_set = false;
    Join(event.to, flag.finished);
}

void PipeOrder::CheckNoFlagIsLeft() const
{
    for (int from = 0; from < kPipes; ++from) {
        for (int to = 0; to < kPipes; ++to) {
            for (int id = 0; id < kEventIds; ++id) {
                if (const Flag& flag = flags_[from][to][id]; flag.is_set) {
                    FailAt(
                        flag.setter.site, rules::kEvent,
                        Format(
                            "event %s id %d is still set when the kernel ends, which can hang the next one",
                            NameOf({Pipe(from), Pipe(to)}).c_str(), id));
                }
            }
        }
    }
}

int PipeOrder::FetchId(Event event)
{
    for (int id = 0; id < kEventIds; ++id) {
        if (Flag& flag = FlagOf(event, id); !flag.allocated) {
            flag.handed_out = true;
            return id;
        }
    }
    Fail(rules::kBufferLimit,
         Format("all 8 ids of event %s are held by queue buffers or AllocEventID", NameOf(event).c_str()));
}

int PipeOrder::AllocId(Event event)
{
    const int id = FetchId(event);
    FlagOf(event, id).allocated = true;
    return id;
}

void PipeOrder::ReleaseId(Event event, int id)
{
    Flag& flag = FlagOf(event, id);
    if (!flag.allocated) {
        Fail(rules::kEventId,
             Format("event %s id %d is released but not allocated", NameOf(event).c_str(), id));
    }
    flag.allocated = false;
}

void PipeOrder::ReleaseAllIds()
{
    for (auto& from : flags_) {
        for (auto& to : from) {
            for (Flag& flag : to) {
                flag.allocated = false;
            }
        }
    }
}

void PipeOrder::CheckKernelMayUse(Event event, int id)
{
    if (!FlagOf(event, id).handed_out && id >= kFirstReservedId) {
        Fail(rules::kEventId,
             Format("id %d of event %s is reserved for the system", id, NameOf(event).c_str()));
    }
}

void SetEvent(Event event, int id, Call call)
{
    PipeOrder& order = EnterScalar(call, &timing::Constants::flag).order;
    order.CheckKernelMayUse(event, id);
    order.Set(event, id, call);
}

void WaitEvent(Event event, int id, Call call)
{
    EnterScalar(call, &timing::Constants::flag).order.Wait(event, id);
}

int FetchEventId(Event event, Call call) { return Enter(call).order.FetchId(event); }
int AllocEventId(Event event, Call call) { return Enter(call).order.AllocId(event); }
void ReleaseEventId(Event event, int id, Call call) { Enter(call).order.ReleaseId(event, id); }
void DrainPipe(Pipe pipe, Call call) { EnterScalar(call, &timing::Constants::flag).order.Drain(pipe); }
void DrainAllPipes(Call call) { EnterScalar(call, &timing::Constants::flag).order.DrainAll(); }

}  // namespace opgen_sim
