// When a census is worth its pause. Times count from the first tensor. A pause counts with its processor
// time, so that a busy machine gets as many censuses as an idle one.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>

#include "recording/records.h"

namespace gmt::tracer {

// Not thread-safe.
class CensusSchedule {
 public:
  using Time = std::chrono::nanoseconds;
  using Reason = recording::Census::Reason;

  // An epoch should span a step, whose length is not known. So it is a part of the run so far, in events or,
  // for a program with few, in time.
  [[nodiscard]] bool ends_epoch(Time now, uint64_t events) const {
    using std::chrono::seconds;
    return events - epoch_events_ >= std::clamp<uint64_t>(events / 8, 128, 32768) ||
           now - epoch_start_ >= std::clamp<Time>(now / 8, seconds{1}, seconds{10});
  }

  // One call of a compiled function makes all of a step's arrays, so the number of events says little, and
  // a run may end within a second of its first step. So a census follows the end of a step that reached a new
  // height.
  bool admits_fall(Time now, uint64_t height_bytes) {
    if (height_bytes <= height_bytes_ + height_bytes_ / 4 || !affords(now, spent_ + pause_, kQuickShare))
      return false;
    height_bytes_ = height_bytes;
    return true;
  }

  // CuPy's arrays have no events, so its pool is looked into whenever it has doubled.
  bool admits_pool(Time now, uint64_t taken_bytes) {
    if (taken_bytes < 2 * pool_bytes_ + kWorkspaceBytes ||
        !affords(now, whole_spent_ + whole_pause_, kWholeShare))
      return false;
    pool_bytes_ = taken_bytes;
    return true;
  }

  // `floor_bytes` is the least that was live in the epoch.
  std::optional<Reason> end_epoch(Time now, uint64_t events, uint64_t floor_bytes) {
    epoch_start_ = now;
    epoch_events_ = events;
    const bool has_grown = floor_bytes > floor_bytes_ + floor_bytes_ / 4;
    if (!has_grown && events < kStrideFactor * events_) return std::nullopt;
    // The first few may follow the work closely, so that a short program gets one late in its life.
    const bool is_rested = now - last_ >= pause_ * rest_ || events >= kRestFactor * events_;
    if (!is_rested || !affords(now, spent_ + pause_, kQuickShare)) return std::nullopt;
    const Reason reason = has_grown && events_ != 0 ? Reason::kGrowth : Reason::kStride;
    events_ = events;
    floor_bytes_ = floor_bytes;
    rest_ = std::min(rest_ * kRestFactor, kQuickShare);
    return reason;
  }

  // A program may go on after a refusal, and some probe by them. So refusals have an allowance of their own.
  bool admits_refusal(Time now) {
    if (refusals_left_ == 0 && now - last_refusal_ < whole_pause_ * kWholeShare) return false;
    refusals_left_ = std::max(refusals_left_ - 1, 0);
    last_refusal_ = now;
    return true;
  }

  // Whether a quick census has left enough unexplained to walk the whole heap. Libraries' workspaces and a
  // step's temporaries have no holder anywhere, and the last such walk has shown about how much they are.
  [[nodiscard]] bool admits_whole(Time now, uint64_t live_bytes, uint64_t unheld_bytes) const {
    return unheld_bytes > std::max(kWorkspaceBytes, unheld_bytes_) + live_bytes / 50 &&
           affords(now, whole_spent_ + whole_pause_, kWholeShare);
  }

  void note_quick(Time now, Time pause) {
    last_ = now;
    pause_ = pause;
    spent_ += pause;
  }

  void note_whole(Time pause, Reason reason, uint64_t unheld_bytes) {
    whole_pause_ = pause;
    if (reason == Reason::kRefusal || reason == Reason::kAsked) return;
    whole_spent_ += pause;
    unheld_bytes_ = unheld_bytes;
  }

 private:
  static bool affords(Time now, Time spent, int share) {
    return spent * share <= std::max<Time>(now, std::chrono::minutes{1});
  }

  // Each kind takes one part in this many of a minute or more, which is 0.5% together.
  static constexpr int kQuickShare = 300;
  static constexpr int kWholeShare = 600;
  static constexpr uint64_t kWorkspaceBytes = uint64_t{80} << 20U;
  static constexpr int kRestFactor = 3;
  static constexpr uint64_t kStrideFactor = 8;

  Time epoch_start_{};
  uint64_t epoch_events_ = 0;
  // Of the last quick census.
  Time last_{};
  Time pause_{};
  uint64_t events_ = 0;
  uint64_t floor_bytes_ = 0;

  uint64_t height_bytes_ = 0;
  uint64_t pool_bytes_ = 0;
  int rest_ = 1;  // In pauses.
  Time spent_{};
  Time whole_pause_{};
  Time whole_spent_{};
  uint64_t unheld_bytes_ = 0;
  int refusals_left_ = 6;
  Time last_refusal_{};
};

}  // namespace gmt::tracer
