// Choosing which of a launch's dimensions are a row kernel's columns, its rows and its outer ones.
#pragma once

#include "_common/host/strided.h"
#include "_common/tiling/row_problem.h"

namespace opgen::rows {

// An input or an output.
struct View {
    Source source = Source::kNumber;
    Dtype dtype = Dtype::kFloat32;
    Number number = 0;
    uint8_t* base = nullptr;
    Strided layout;
    bool isReduced = false;
    bool precedesSort = false;
    bool summed = false;  // an output that is broadcast, where the kernel may add up what goes to one place
    int addsTo = kNoTensor;

    // Of a lookup. The layout is then that of the table's first row.
    struct Rows {
        uint8_t* base;
        Dtype dtype;
        Strided indices;
        int64_t stride;
        int64_t count;
        Indexing indexing;
        int64_t indexCount = 0;  // before any view of the lookup

        IndexRange Range() const { return {static_cast<int32_t>(count), dtype == Dtype::kInt64, indexing}; }
    };
    std::optional<Rows> rows;

    uint8_t* Address() const { return base + layout.offset * ElementBytes(dtype); }
    Footprint Bytes() const { return {layout, reinterpret_cast<uintptr_t>(base), ElementBytes(dtype)}; }
};

struct Domain {
    Integers sizes;
    bool reduces = false;
    Integers reduced{};
    bool scans = false;
    // A dimension whose size a count on the device cuts short.
    struct Bound {
        int64_t dim;  // any other than the reduced ones, if it has size 1
        int64_t size;
        uint8_t* count;
        bool isLong;
    };
    std::optional<Bound> bound{};
    std::optional<Ranks> ranks{};  // if it sorts along the reduced dimension

    Integers KeptSizes() const;
    Integers ReducedSizes() const;
    bool operator==(const Domain& other) const
    {
        return sizes == other.sizes && reduces == other.reduces && reduced == other.reduced;
    }
};

// A launch's tensors, as its kernel takes them.
class Arrangement {
public:
    // The views are the inputs and then the outputs, each with the domain's sizes or its reduced ones.
    Arrangement(const Domain& domain, const std::vector<View>& views, int inputs, bool mayCopy = true);

    // The views whose strides the kernel cannot take. Each needs a copy with the layout that follows.
    const std::vector<int>& Awkward() const { return awkward_; }
    Strided LayoutFor(const View& view, bool isOutput) const;

    Problem Describe(const Call& call, Workspace& workspace, int cores);

private:
    // Neighbouring dimensions that are contiguous in every view, innermost first.
    struct Axis {
        Integers dims;
        int64_t size = 1;
        bool isReduced = false;
    };
    using Axes = std::vector<Axis>;

    void MergeDimensions();
    void Arrange(int cols);
    bool JoinsRows(const Axes& reduced, const Axes& kept) const;
    void JoinRows(const Axes& reduced, const Axes& kept);
    void MoveBroadcastAxesOut();
    bool Suits(int number) const;
    int Partner(int number) const;
    bool HasCrumbs() const;
    double Cost() const;
    Tensor TensorOf(const Strided& layout, bool isReduced = false) const;
    LiveRows Bounded() const;

    const Domain& domain_;
    const std::vector<View>& views_;
    const int inputs_;
    Axes axes_;
    Axis cols_;
    Axes rows_;
    Axes outer_;
    Axes lines_;  // where a line is several rows
    int64_t lineRows_ = 1;
    bool down_ = false;
    std::vector<int> awkward_;
    std::vector<Tensor> tensors_;
    std::vector<uint8_t*> addresses_;
};

}  // namespace opgen::rows
