#include "core.h"

namespace opgen_sim {

thread_local Core* running_core = nullptr;

void Core::StartBlock(Launch& owner, int64_t index)
{
    launch = &owner;
    block = index;
    thread = -1;
    call = {};
    registers = {};
    cost = {};
    clock = CoreClock(index);
    dirty_lines.clear();
    polls = 0;
    seconds = 0;
    function.depth = 0;
    buffers.StartBlock();
    ub.StartBlock(order.StartBlock());
}

Core& Enter(Call call)
{
    Core* core = running_core;
    if (core == nullptr) {
        RaiseOnHost(rules::kLaunch, Format("%s is called on the host, outside a <<<>>> launch", call.name),
                    "", call.site);
    }
    core->call = call;
    if (core->seconds > 0 && core->seconds >= BlockTimeoutSeconds()) {
        Fail(rules::kTimeout, Format("the block is still running after %d s", BlockTimeoutSeconds()));
    }
    return *core;
}

Core& Issue(Pipe pipe, Call call)
{
    Core& core = Enter(call);
    if (core.thread >= 0) {
        Fail(rules::kThreadFunction, Format("%s is called inside a SIMT thread", call.name));
    }
    if (core.function.depth > 0 && pipe != Pipe::kScalar) {
        Fail(rules::kVectorFunction, Format("%s on tensors is called inside a vector function", call.name));
    }
    core.order.Issue(pipe, call.site);
    return core;
}

void FailUnordered(Core& core, const char* verb, Pipe other, const char* other_verb, Site other_site,
                   std::string buffer)
{
    const Pipe pipe = core.order.pipe();
    const std::string missing =
        other == pipe ? Format("PipeBarrier<PIPE_%s>", NameOf(pipe)) : "event " + NameOf({other, pipe});
    Fail(rules::kMissingSync,
         Format("%s on pipe %s %s bytes that pipe %s %s at %s, with no %s in between", core.call.name,
                NameOf(pipe), verb, NameOf(other), other_verb, ShortPlace(other_site).c_str(),
                missing.c_str()),
         std::move(buffer));
}

void CheckRange(const char* parameter, int64_t value, int64_t low, int64_t high)
{
    if (value < low || value > high) {
        Fail(rules::kParameterRange, Format("the %s of %s is %ld, outside %ld to %ld", parameter,
                                            CurrentCore().call.name, value, low, high));
    }
}

void CheckDefined(Core& core, const UbRef& tensor, int64_t address, int64_t bytes, const char* verb)
{
    const int64_t first = core.ub.FindPoison(address, bytes);
    if (first >= 0) {
        Fail(core.ub.OriginAt(first).BrokenRule(),
             Format("%s %s an undefined value, at byte %ld of the tensor. It stems from %s", core.call.name,
                    verb, first - tensor.address, core.ub.OriginAt(first).Describe().c_str()),
             core.buffers.Describe(tensor));
    }
}

void ResetCoreRegisters(Call call)
{
    Registers& registers = Enter(call).registers;
    registers.counter_mode = false;
    registers.mask[0] = registers.mask[1] = UINT64_MAX;
    registers.atomic = AtomicOp::kNone;
}

void SetFloatSaturation(bool on, Call call)
{
    Registers& registers = Enter(call).registers;
    registers.saturates = on;
    registers.asked_to_overflow = !on;
}

bool FloatSaturation(Call call) { return Enter(call).registers.saturates; }

void SetControlBit(ControlBit bit, int64_t value, Call call)
{
    Core& core = Enter(call);
    Registers& registers = core.registers;
    if (core.function.depth > 0 || core.thread >= 0) {
        Fail(rules::kVectorFunction, Format("%s is called inside a vector function", call.name));
    }
    CheckRange("value", value, 0, 1);
    switch (bit) {
        case ControlBit::kFloatsOverflow: SetFloatSaturation(value == 0, call); break;
        case ControlBit::kCastsWrap: registers.casts_wrap = value == 1; break;
        case ControlBit::kIgnoresCastTraits: registers.cast_traits_decide = value == 0; break;
    }
}

bool GetControlBit(ControlBit bit, Call call)
{
    const Registers& registers = Enter(call).registers;
    return bit == ControlBit::kFloatsOverflow ? !registers.saturates
           : bit == ControlBit::kCastsWrap    ? registers.casts_wrap
                                              : !registers.cast_traits_decide;
}

void FailAssertion(const char* condition, Call call)
{
    Enter(call);
    Fail(rules::kAssertion, Format("%s: %s", call.name, condition));
}

}  // namespace opgen_sim
