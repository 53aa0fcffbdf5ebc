// How many tile buffers a graph takes. The count sets the tile size, so it must be the one that CANN finds.
#pragma once

#include <algorithm>
#include <array>

namespace opgen_sim::dag {

enum class Role { kLoad, kBroadcastLoad, kStore, kCompute, kScalar };

constexpr int kMaxOperands = 11;

struct NodeFacts {
    Role role;
    int temp_buffers;
    int element_bytes;
    int operand_count;
    int operands[kMaxOperands];  // each the index of a node, or -1 for a leaf
};

// The nodes are in the order in which they run.
template <size_t size>
struct Graph {
    std::array<NodeFacts, size> nodes;
    int tensor_inputs;

    constexpr bool IsLoad(int node) const
    {
        return nodes[node].role == Role::kLoad || nodes[node].role == Role::kBroadcastLoad;
    }
    constexpr bool HasBuffer(int node) const { return IsLoad(node) || nodes[node].role == Role::kCompute; }

    // For each node, the last one that reads it, or itself. With `stores_only`, the last store or -1.
    constexpr std::array<int, size> LastReaders(bool stores_only = false) const
    {
        std::array<int, size> last{};
        for (int reader = 0; reader < int(size); ++reader) {
            last[reader] = stores_only ? -1 : reader;
            for (int i = 0; i < nodes[reader].operand_count; ++i) {
                if (nodes[reader].operands[i] >= 0 && (!stores_only || nodes[reader].role == Role::kStore)) {
                    last[nodes[reader].operands[i]] = reader;
                }
            }
        }
        return last;
    }

    // A buffer for each node's result. None is shared with an operand, and each is used again as late as can
    // be.
    constexpr std::array<int, size> AssignBuffers(int buffer_count) const
    {
        const std::array<int, size> last = LastReaders();
        std::array<int, size> buffers{};
        std::array<int, 64> busy_until{};
        for (int node = 0; node < int(size); ++node) {
            if (HasBuffer(node)) {
                for (int buffer = 0; buffer < std::min(buffer_count, 64); ++buffer) {
                    buffers[node] = busy_until[buffer] < busy_until[buffers[node]] ? buffer : buffers[node];
                }
                busy_until[buffers[node]] = last[node] + 1;
            }
        }
        return buffers;
    }
};

// kInCopy and kInUb are the broadcast scheduler's two ways, both of which keep a broadcast input in buffers
// of its own.
enum class Broadcasting { kNone, kInCopy, kInUb };

// At level 2, inputs, outputs and other values each have their own buffers. At 1, other values may take an
// input's. At 0, all share, and only the first copies in and one copy out are double-buffered.
template <size_t size>
constexpr int BuffersAtLevel(const Graph<size>& graph, int level, Broadcasting broadcasting)
{
    const std::array<int, size> last = graph.LastReaders();
    const std::array<int, size> stored = graph.LastReaders(true);
    const auto is_kept = [&](int node) {
        return broadcasting != Broadcasting::kNone && graph.nodes[node].role == Role::kBroadcastLoad;
    };

    int most_live = 0, most_temporary = 0, first_loads = 0, outputs = 0, kept = 0, kept_and_stored = 0;
    bool has_computed = false;
    for (int step = 0; step < int(size); ++step) {
        const NodeFacts& node = graph.nodes[step];
        int live = node.temp_buffers, temporary = node.temp_buffers;
        for (int value = 0; value <= step; ++value) {
            if (graph.HasBuffer(value) && last[value] >= step && !is_kept(value)) {
                ++live;
                temporary += !graph.IsLoad(value) && stored[value] < 0;
            }
        }
        most_live = std::max(most_live, live);
        most_temporary = std::max(most_temporary, temporary);
        has_computed |= node.role == Role::kCompute;
        first_loads += !has_computed && graph.IsLoad(step) && !is_kept(step);
        // An input that is stored as it is needs no output buffer.
        outputs += (node.role == Role::kStore) - (graph.IsLoad(step) && stored[step] >= 0);
        kept += is_kept(step);
        kept_and_stored += is_kept(step) && stored[step] >= 0;
    }

    // Spread in UB, an input takes one more buffer, or two if that is an output.
    const int spread = broadcasting == Broadcasting::kInUb ? kept + kept_and_stored : 0;
    if (level == 0) {
        return most_live + first_loads + (most_live > first_loads) + 2 * kept + spread;
    }
    const int beyond_inputs = most_temporary > 0 ? std::max(most_live - (graph.tensor_inputs - kept), 0) : 0;
    return (level == 1 ? beyond_inputs : most_temporary) + 2 * (graph.tensor_inputs + outputs) + spread;
}

// Level 0 asks for the highest level that takes no more than 10 buffers.
template <size_t size>
constexpr int BufferCount(const Graph<size>& graph, int level, Broadcasting broadcasting)
{
    for (int tried = 2; level == 0 && tried > 0; --tried) {
        if (BuffersAtLevel(graph, tried, broadcasting) <= 10) {
            return BuffersAtLevel(graph, tried, broadcasting);
        }
    }
    return BuffersAtLevel(graph, level, broadcasting);
}

}  // namespace opgen_sim::dag
