// An input of a general row kernel whose rows are picked from a table.
#pragma once

#include "_common/kernel/row_inputs.h"
#include "_common/kernel/table_rows.h"

namespace opgen::rows {

struct Indices {
    __aicore__ inline int64_t Offset(uint32_t row, const Tile& tile) const
    {
        if (!lookup.hasIndices) {  // the host has picked the row
            return 0;
        }
        const int64_t at = tile.RowOffset(row, lookup.indexStride, lookup.number);
        return lookup.tableStride *
               TableRow(address, lookup.hasLongIndices, at, lookup.tableRows, lookup.wraps);
    }

    GM_ADDR address;
    Lookup lookup;
};

template <Form kForm>
class LookupInput : public Input<kForm, Indices> {
public:
    __aicore__ inline void Init(GM_ADDR table, const Layout& layout, const Bytes& own, const UbSizes& ub,
                                GM_ADDR indices, const Lookup& lookup)
    {
        Input<kForm, Indices>::Init(table, layout, own, ub);
        this->picker_ = {indices, lookup};
    }
};

}  // namespace opgen::rows
