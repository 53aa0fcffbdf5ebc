// Runs an AI CPU kernel on fenced copies of its tensors.
#include <algorithm>
#include <cfenv>
#include <cstring>
#include <list>
#include <numeric>

#include "../../runtime/report/json.h"
#include "faults.h"
#include "fenced_bytes.h"
#include "opgen_sim/cann/aicpu/cpu_kernel.h"
#include "opgen_sim/cann/call.h"
#include "opgen_sim/cann/error_log.h"
#include "opgen_sim/host.h"

namespace opgen_sim::cann {
namespace {

// An output starts filled with the first. If some element still looks so, a run on the second decides.
constexpr uint8_t kOutputFills[] = {0xFA, 0x05};

struct CpuKernelEntry {
    aicpu::KERNEL_CREATOR_FUN create;
    Site site;
};

std::map<std::string, CpuKernelEntry>& CpuKernels()
{
    static std::map<std::string, CpuKernelEntry> by_op;
    return by_op;
}

struct TensorCopy {
    TensorCopy(const TensorArg& tensor, std::string name)
        : tensor(tensor), name(std::move(name)), memory(tensor.data, tensor.Bytes())
    {
    }

    const TensorArg& tensor;
    std::string name;
    FencedBytes memory;
    bool is_input = false;
    bool is_output = false;
};

// One call of Compute.
class CpuRun {
public:
    CpuRun(const OperatorCall& call, const CpuKernelEntry& kernel, uint8_t fill) : fill_(fill)
    {
        std::map<std::string, aicpu::AttrValue> attributes;
        for (const Attribute& attribute : call.attributes) {
            attributes.emplace(attribute.name, attribute);
        }
        std::vector<aicpu::Tensor> inputs = Copy(call.inputs, false);
        aicpu::CpuKernelContext context(call.op, std::move(inputs), Copy(call.outputs, true),
                                        std::move(attributes));
        for (TensorCopy& copy : copies_) {
            if (!copy.is_output) {
                copy.memory.ForbidWrites();
            }
        }
        TakeLoggedErrors();
        RunGuarded(
            "the AI CPU kernel", [&] { status = kernel.create()->Compute(context); },
            [&](const void* address, const auto& report) { ExplainCrash(address, report); });
        for (const TensorCopy& copy : copies_) {
            if (const auto offset = copy.memory.StrayWrite()) {
                Break(rules::kCpuBounds, OutsideOf(copy, "writes", *offset), kernel.site);
            }
        }
    }

    // The first element of an output that holds the fill, here and in the `earlier` run if there is one.
    std::optional<std::string> FindUnwritten(const CpuRun* earlier) const
    {
        auto other = (earlier ? earlier : this)->copies_.begin();
        for (auto copy = copies_.begin(); copy != copies_.end(); ++copy, ++other) {
            const size_t width = ge::GetSizeByDataType(copy->tensor.dtype);
            const size_t bytes = copy->is_input ? 0 : copy->tensor.Bytes();
            for (size_t at = 0; at < bytes; at += width) {
                if (HoldsFill(copy->memory.Data() + at, width) &&
                    (!earlier || earlier->HoldsFill(other->memory.Data() + at, width))) {
                    return Format("the kernel returns OK, and has not written element %zu of the %zu of %s",
                                  at / width, bytes / width, copy->name.c_str());
                }
            }
        }
        return std::nullopt;
    }

    void StoreOutputs() const
    {
        for (const TensorCopy& copy : copies_) {
            if (copy.is_output) {
                std::memcpy(copy.tensor.data, copy.memory.Data(), copy.tensor.Bytes());
                MarkHostWrite(copy.tensor.data, copy.tensor.Bytes());
            }
        }
    }

    uint32_t status = 0;

private:
    std::vector<aicpu::Tensor> Copy(const std::vector<TensorArg>& tensors, bool are_outputs)
    {
        std::vector<aicpu::Tensor> views;
        for (const TensorArg& tensor : tensors) {
            if (tensor.dtype != ge::DT_UNDEFINED) {
                const std::string name = Format("%s %zu", are_outputs ? "output" : "input", views.size());
                views.emplace_back(aicpu::DataType(tensor.dtype), tensor.shape,
                                   tensor.Bytes() ? CopyOf(tensor, name, are_outputs) : nullptr);
            }
        }
        return views;
    }

    // Tensors that are the same memory stay so.
    void* CopyOf(const TensorArg& tensor, const std::string& name, bool is_output)
    {
        auto copy = std::find_if(copies_.begin(), copies_.end(), [&](const TensorCopy& other) {
            return other.tensor.data == tensor.data && other.tensor.Bytes() == tensor.Bytes();
        });
        if (copy == copies_.end()) {
            copy = copies_.emplace(copy, tensor, name);
            is_output ? std::memset(copy->memory.Data(), fill_, tensor.Bytes())
                      : std::memcpy(copy->memory.Data(), tensor.data, tensor.Bytes());
        }
        (is_output ? copy->is_output : copy->is_input) = true;
        return copy->memory.Data();
    }

    bool HoldsFill(const uint8_t* element, size_t width) const
    {
        return std::all_of(element, element + width, [&](uint8_t byte) { return byte == fill_; });
    }

    static std::string OutsideOf(const TensorCopy& copy, const char* verb, int64_t offset)
    {
        return Format("the kernel %s byte %ld of %s, which has %zu bytes", verb, offset, copy.name.c_str(),
                      copy.tensor.Bytes());
    }

    template <typename Report>
    void ExplainCrash(const void* address, const Report& report) const
    {
        for (const TensorCopy& copy : copies_) {
            if (const auto offset = copy.memory.OffsetOf(address)) {
                size_t(*offset) < copy.tensor.Bytes()
                    ? report(rules::kConstInput,
                             Format("the kernel writes byte %ld of %s", *offset, copy.name.c_str()))
                    : report(rules::kCpuBounds, OutsideOf(copy, "touches", *offset));
            }
        }
    }

    uint8_t fill_;
    std::list<TensorCopy> copies_;
};

// The host may flush subnormals, and the AI CPU does not.
class DefaultFloatMode {
public:
    DefaultFloatMode()
    {
        std::fegetenv(&earlier_);
        std::fesetenv(FE_DFL_ENV);
    }
    ~DefaultFloatMode() { std::fesetenv(&earlier_); }

private:
    std::fenv_t earlier_;
};

void RecordCpuLaunch(const OperatorCall& call)
{
    const auto total = [](const std::vector<TensorArg>& tensors) {
        return std::accumulate(tensors.begin(), tensors.end(), size_t(0),
                               [](size_t sum, const TensorArg& t) { return sum + t.Bytes(); });
    };
    AppendToProfile(JsonObject()
                        .Text("kernel", call.op)
                        .Integer("blocks", 0)
                        .Integer("gm_read_bytes", total(call.inputs))
                        .Integer("gm_write_bytes", total(call.outputs))
                        .Integer("ub_bytes", 0)
                        .Integer("vector_cycles", 0)
                        .Raw("modelled_us", "null"));
}

}  // namespace

bool AddCpuKernel(const std::string& op, const aicpu::KERNEL_CREATOR_FUN& create, Site site)
{
    CpuKernels()[op] = {create, site};
    return true;
}

uint32_t RunCpuKernel(const OperatorCall& call)
{
    const auto found = CpuKernels().find(call.op);
    if (found == CpuKernels().end()) {
        const auto other = CpuKernels().begin();
        Break(rules::kRegistration, Format("no AI CPU kernel is registered for %s", call.op.c_str()),
              other == found ? Site{} : other->second.site);
    }
    for (const TensorArg& input : call.inputs) {
        CheckHostRead(input.data, input.Bytes());
    }
    const DefaultFloatMode float_mode;
    const CpuRun run(call, found->second, kOutputFills[0]);
    if (run.status != 0) {
        return run.status;
    }
    if (run.FindUnwritten(nullptr)) {
        if (const auto unwritten = CpuRun(call, found->second, kOutputFills[1]).FindUnwritten(&run)) {
            Break(rules::kUnwrittenCpuOutput, *unwritten, found->second.site);
        }
    }
    run.StoreOutputs();
    RecordCpuLaunch(call);
    return 0;
}

}  // namespace opgen_sim::cann

bool aicpu::RegistCpuKernel(const std::string& op, const KERNEL_CREATOR_FUN& create)
{
    return opgen_sim::cann::AddCpuKernel(op, create, {});
}
