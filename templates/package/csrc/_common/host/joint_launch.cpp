#include "_common/host/joint_launch.h"

#include <deque>
#include <stdexcept>

#include "_common/host/stage_plan.h"
#include "_common/host/task.h"

namespace opgen {
namespace {

// When all cores copy at once.
constexpr double kCoreBytesPerCycle = 20;
constexpr double kLanesPerRepeat = 64;
// To read an index, and to issue the copies and broadcasts of its rows.
constexpr double kCyclesPerIndex = 200;

using Jobs = std::vector<LaunchOperands>;

class NoWorkspace final : public rows::Workspace {
    uint8_t* Allocate(int64_t) override { throw std::logic_error("a joint launch has no workspace"); }
};

bool MayTouch(const TensorPart& part, const TensorPart& written)
{
    if (part.rows) {
        return part.owner.is_alias_of(written.owner) || part.indexOwner.is_alias_of(written.owner);
    }
    return part.source == Source::kMemory && MayOverlap(part.Bytes(), written.Bytes());
}

// An argument that one writes in place may be another's input.
bool AreIndependent(const Jobs& jobs)
{
    for (const LaunchOperands& job : jobs) {
        for (const TensorPart& output : job.outputs) {
            const auto touches = [&](const TensorPart& part) { return MayTouch(part, output); };
            const auto conflicts = [&](const LaunchOperands& other) {
                return &other != &job && (std::any_of(other.inputs.begin(), other.inputs.end(), touches) ||
                                          std::any_of(other.outputs.begin(), other.outputs.end(), touches));
            };
            if (output.source == Source::kMemory &&
                (output.rows || std::any_of(jobs.begin(), jobs.end(), conflicts))) {
                return false;
            }
        }
    }
    return true;
}

double CyclesOfJob(const LaunchOperands& job, const Joint::Member& member)
{
    int64_t bytes = 0;
    int64_t indices = 0;
    for (const std::vector<TensorPart>* parts : {&job.inputs, &job.outputs}) {
        for (const TensorPart& part : *parts) {
            if (part.source == Source::kMemory) {
                bytes += part.layout.WithoutRepeats().Count() * ElementBytes(part.dtype);
                indices = std::max(indices, part.rows ? part.rows->indexCount : 0);
            }
        }
    }
    const double computing = CountOf(job.domain.sizes) / kLanesPerRepeat * member.cycles;
    return std::max(bytes / kCoreBytesPerCycle, computing + indices * kCyclesPerIndex);
}

// Each further core goes to the job that would end last.
std::vector<int> CoresOfJobs(const Jobs& jobs, const Joint& joint, int allCores)
{
    std::vector<double> each;
    for (size_t at = 0; at < jobs.size(); ++at) {
        each.push_back(CyclesOfJob(jobs[at], joint.members.begin()[at]));
    }
    std::vector<int> cores(jobs.size(), 1);
    for (int given = static_cast<int>(jobs.size()); given < allCores; ++given) {
        const auto last = std::max_element(each.begin(), each.end());
        const int count = ++cores[last - each.begin()];
        *last = *last * (count - 1) / count;
    }
    return cores;
}

bool LaunchJointly(const TorchCall& call, const Jobs& jobs, const Joint& joint)
{
    if (!AreIndependent(jobs) || call.Cores() < static_cast<int>(jobs.size())) {
        return false;
    }
    const std::vector<int> cores = CoresOfJobs(jobs, joint, call.Cores());
    NoWorkspace workspace;
    // A problem refers to its arrangement, and that to its views.
    std::deque<std::vector<rows::View>> views;
    std::deque<rows::Arrangement> arrangements;
    std::vector<rows::Problem> problems;
    for (const LaunchOperands& job : jobs) {
        std::vector<rows::View>& own = views.emplace_back(job.inputs.begin(), job.inputs.end());
        own.insert(own.end(), job.outputs.begin(), job.outputs.end());
        if (!arrangements.emplace_back(job.domain, own, static_cast<int>(job.inputs.size()))
                 .Awkward()
                 .empty()) {
            return false;
        }
        problems.push_back(arrangements.back().Describe(call, workspace, cores[problems.size()]));
    }
    const Launch* launch = joint.prepare(problems.data());
    if (launch != nullptr) {
        const StageInNames named(joint.members.begin()->stage->number);
        Enqueue(call, launch);
    }
    return launch != nullptr;
}

}  // namespace

void JointStages(const TorchCall& call, const Destinations& destinations, std::initializer_list<Joint> joints)
{
    LaunchStages(call, destinations, [&](StagePlan& plan) {
        std::vector<const PlannedLaunch*> due;
        for (const PlannedLaunch& launch : plan.launches) {
            if (plan.Stored(launch) != 0) {
                due.push_back(&launch);
            }
        }
        const auto isOf = [](const Joint::Member& member, const PlannedLaunch* launch) {
            return member.stage == launch->stage;
        };
        for (auto next = due.begin(); next != due.end();) {
            const Joint* joint = std::find_if(joints.begin(), joints.end(), [&](const Joint& one) {
                return std::mismatch(one.members.begin(), one.members.end(), next, due.end(), isOf).first ==
                       one.members.end();
            });
            Jobs jobs;
            std::vector<const Stage*> stages;
            for (size_t left = joint == joints.end() ? 1 : joint->members.size(); left > 0; --left) {
                const PlannedLaunch& launch = **next++;
                if (auto operands = plan.Gather(launch, [&](int at) { return plan.Target(launch, at); })) {
                    jobs.push_back(std::move(*operands));
                    stages.push_back(launch.stage);
                }
            }
            if (joint == joints.end() || jobs.size() < joint->members.size() ||
                !LaunchJointly(call, jobs, *joint)) {
                for (size_t at = 0; at < jobs.size(); ++at) {
                    plan.Run(*stages[at], jobs[at]);
                }
            }
        }
    });
}

}  // namespace opgen
