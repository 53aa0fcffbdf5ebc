// The order of a general kernel's copies in and its work.
#pragma once

#include "_common/kernel/basics.h"

namespace opgen {

// Goes over a core's tiles, each of which is a unit of work.
template <typename Tiles, typename Tile>
class TileCursor {
public:
    __aicore__ inline void Init(const Tiles& tiles, bool) { tiles_ = &tiles; }

    __aicore__ inline bool Next()
    {
        if (++number_ >= tiles_->Count()) {
            return false;
        }
        tile_ = tiles_->At(number_);
        return true;
    }

    __aicore__ inline const Tile& Current() const { return tile_; }
    __aicore__ inline int64_t UnitNumber() const { return number_; }

private:
    const Tiles* tiles_;
    Tile tile_;
    int64_t number_ = -1;
};

// One cursor starts the copies in, up to two tiles ahead of the other, which does the work. They take turns
// in one loop, since a core fetches each inlined copy of their code, and that is much of a short call's time.
template <typename Cursor>
class Walk {
public:
    template <typename Tiles>
    __aicore__ inline void Init(const Tiles& tiles, uint32_t buffers)
    {
        cursors_[0].Init(tiles, /*fetches=*/false);
        cursors_[1].Init(tiles, /*fetches=*/true);
        buffers_ = free_ = Min<int32_t>(buffers, 2);
    }

    __aicore__ inline bool Next()
    {
        for (fetches_ = free_ > 0; !cursors_[fetches_].Next(); fetches_ = false) {
            if (!fetches_) {
                return false;
            }
            buffers_ = free_ = 0;
        }
        free_ -= fetches_;
        return true;
    }

    // Whose turn it is.
    __aicore__ inline bool Fetches() const { return fetches_; }
    __aicore__ inline const Cursor& Now() const { return cursors_[fetches_]; }
    __aicore__ inline const Cursor& Ahead() const { return cursors_[1]; }

    // Once for each unit: before its work, or for the first, before its copies.
    __aicore__ inline bool Opens()
    {
        const bool opens = Now().UnitNumber() == opened_ && (!fetches_ || opened_ == 0);
        opened_ += opens;
        return opens;
    }

    // A buffer has gone back. If it is the only one, Ahead() is to be copied into it at once.
    __aicore__ inline bool Refills()
    {
        if (buffers_ != 1) {
            free_ += buffers_ / 2;
            return false;
        }
        return cursors_[1].Next();
    }

private:
    Cursor cursors_[2];
    int64_t opened_ = 0;
    int32_t buffers_;  // none, once all is fetched
    int32_t free_;
    bool fetches_;
};

}  // namespace opgen
