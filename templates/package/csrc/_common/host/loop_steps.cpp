#include "_common/host/loop_steps.h"

#include <ATen/ops/empty.h>

#include <algorithm>

#include "_common/host/copy.h"
#include "_common/host/task.h"

namespace opgen {
namespace {

// The kernel's tensors all have the domain's shape, so a smaller one is copied in or out.
class PlaneTensors final : public planes::Problem {
public:
    PlaneTensors(const TorchCall& own, int64_t count) : Problem(own, count, VectorCores()), call_(own) {}

    Dtype ResultDtype(int result) const override { return call_.Results()[result].dtype; }

    uint8_t* Input(int argument, const planes::Shape& domain) override
    {
        inputs_.push_back(Contiguous(call_, InPlainFormat(call_.Tensor(argument)).expand(domain)));
        return static_cast<uint8_t*>(inputs_.back().data_ptr());
    }

    uint8_t* Result(int result, const planes::Shape& own, const planes::Shape& domain) override
    {
        const at::TensorOptions options = at::device(call_.Device()).dtype(ToTorch(ResultDtype(result)));
        Made made{at::empty_symint(call_.SizesOf(call_.Results()[result].shapedBy[0]), options), {}};
        if (own != domain) {
            const at::Tensor full = at::empty(domain, options);
            made.repeated = full.as_strided(own, full.strides());
        }
        results_.push_back(made);
        return static_cast<uint8_t*>((made.repeated.defined() ? made.repeated : made.tensor).data_ptr());
    }

    at::Tensor Finished(size_t result) const
    {
        const auto& [tensor, repeated] = results_[result];
        if (repeated.defined()) {
            CopyInto(call_, tensor.view(repeated.sizes()), repeated);
        }
        return tensor;
    }

private:
    struct Made {
        at::Tensor tensor;
        at::Tensor repeated;
    };

    const TorchCall& call_;
    std::vector<at::Tensor> inputs_;
    std::vector<Made> results_;
};

bool AreAlike(const at::Tensor& a, const at::Tensor& b)
{
    return a.dtype() == b.dtype() && a.sym_sizes().equals(b.sym_sizes());
}

}  // namespace

int64_t CountTurns(Composite& call, const Counter& counter, Variables inputs)
{
    const Stack arguments = call.ArgumentsOf(counter.part, inputs);
    TorchCall counted(counter.part.schema, arguments, false);
    counter.part.op.infer(counted);
    return counter.turns(counted);
}

void Repeat(Composite& call, const Part& part, int64_t turns, Variables inputs,
            std::initializer_list<State> state)
{
    Stack arguments = call.ArgumentsOf(part, inputs);
    for (int64_t turn = 0; turn < turns; ++turn) {
        const Stack made = call.Call(part, arguments);
        bool isSettled = call.IsMeta() && !call.IsRecorded();  // then only shapes and dtypes can change
        for (const State& each : state) {
            const at::Tensor& next = made[&each - state.begin()].toTensor();
            isSettled = isSettled && AreAlike(next, arguments[each.argument].toTensor());
            arguments[each.argument] = next;
        }
        if (isSettled) {
            break;
        }
    }
    for (const State& each : state) {
        call[each.last] = arguments[each.argument];
    }
}

bool RunInOneKernel(Composite& call, const Part& whole, planes::Prepare prepare, int64_t turns,
                    Variables results)
{
    Stack arguments;
    for (int at = 0; at < call.Whole().ArgumentCount(); ++at) {
        arguments.push_back(call[at]);
    }
    const auto isOnHost = [](const c10::IValue& value) {
        return value.isTensor() && value.toTensor().is_cpu();
    };
    if (call.IsRecorded() || call.IsMeta() || std::any_of(arguments.begin(), arguments.end(), isOnHost)) {
        return false;
    }
    TorchCall own(whole.schema, arguments, true);
    own.ChooseDevice(c10::DeviceType::PrivateUse1);
    PlaneTensors tensors(own, turns);
    const Launch* launch = nullptr;
    try {
        whole.op.infer(own);
        launch = prepare(tensors);
    } catch (const c10::Error&) {
        if (turns > 0) {  // otherwise the fault may be in a body that does not run, and the parts decide
            throw;
        }
    }
    if (launch == nullptr) {
        return false;
    }
    Enqueue(own, launch);
    for (size_t at = 0; at < results.size(); ++at) {
        call[results.begin()[at]] = tensors.Finished(at);
    }
    return true;
}

}  // namespace opgen
