#include "reports/replay/memory/pile_shape.h"

#include <algorithm>
#include <array>

namespace gmt::reports {
namespace {

constexpr uint64_t kLastingNs = 2'000'000'000;
constexpr uint64_t kLeastPileRounds = 5;
// No set-up that takes seconds has this many rounds and then so little work.
constexpr uint64_t kEndlessRounds = 100;
// A round with fewer could be a buffer's initialisation.
constexpr double kLaunchesOfAStep = 4;

}  // namespace

uint64_t PileShape::rounds() const {
  // A graph that is launched is work, also if it has no kernel.
  if (resource_ == tally::kGraphAllocations && place_.count == place_.made) return place_.peak_count;
  return place_.steps + (place_.first_launches == 0 ? 1 : 0);
}

bool PileShape::is_lasting() const { return place_.last_ns - place_.first_ns >= kLastingNs; }

bool PileShape::is_soon_after(uint64_t time_ns) const {
  const uint64_t span_ns = place_.last_ns - place_.first_ns;
  return time_ns <= place_.last_ns + std::max(span_ns / 3, 2 * span_ns / std::max<uint64_t>(rounds() - 1, 1));
}

bool PileShape::ends_in_shortage() const {
  return work_.shortage_ns && *work_.shortage_ns >= place_.first_ns && rounds() >= kLeastPileRounds &&
         is_soon_after(*work_.shortage_ns);
}

bool PileShape::brings_new_kernels() const {
  const auto later = work_.first_launches_ns.end() -
                     std::ranges::upper_bound(work_.first_launches_ns, place_.second_round_ns);
  return rounds() >= kLeastPileRounds && rounds() < kEndlessRounds &&
         2 * static_cast<uint64_t>(later) >= rounds();
}

bool PileShape::is_most_of_the_work() const {
  return place_.first_launches / 3 <= place_.thread_launches - place_.first_launches;
}

bool PileShape::is_ruled_out() const {
  // A last copy or launch can follow the final release, so a new phase must also have made something.
  const bool was_given_back =
      place_.given_back_ns && *place_.given_back_ns < std::min(work_.end_ns, all_.last_made_ns);
  const bool starts_afresh = place_.refills > 1 && 2 * place_.refills >= rounds();
  return was_given_back || starts_afresh;
}

// Each quarter of the work must add a fair part. The first is let off, since loading and warming up can fill
// it.
bool PileShape::is_steady_in_time() const {
  constexpr uint64_t kParts = 4;
  const std::vector<uint64_t>& highs = place_.high_times_ns;
  if (place_.peak_count < tally::kLeastPile || highs.empty()) return false;
  // The first few can be far apart, while code is loaded and compiled.
  const uint64_t begin_ns = std::max(work_.first_launches_ns.empty() ? 0 : work_.first_launches_ns.front(),
                                     highs[highs.size() / 8]);
  const uint64_t end_ns = ends_in_shortage() ? place_.last_ns : std::max(work_.end_ns, all_.last_made_ns);
  if (end_ns <= begin_ns) return false;
  std::array<size_t, kParts> added{};
  for (const uint64_t time_ns : highs) {
    if (time_ns >= begin_ns)
      ++added.at(std::min((time_ns - begin_ns) / ((end_ns - begin_ns) / kParts + 1), kParts - 1));
  }
  // One stall of the host can empty a quarter of a short loop.
  const ptrdiff_t let_off = is_steady_in_launches() ? kParts - 1 : 1;
  return std::all_of(added.begin() + let_off, added.end(),
                     [&](size_t count) { return count * 16 >= highs.size(); });
}

bool PileShape::is_steady_in_launches() const {
  return can_count_launches() && rounds() >= 4 * tally::kLeastPile && !has_a_long_round() &&
         !is_followed_by_launches();
}

bool PileShape::has_a_long_round() const {
  return static_cast<double>(place_.longest_round_launches) > 3 * launches_in_a_round();
}

// Launches are a better clock than time, since making something can take longer than all the work on it. But
// only the process's total is known at the end, so one thread must have made them all.
bool PileShape::can_count_launches() const {
  return !all_.has_other_launchers && all_.launcher == place_.thread && !place_.is_spread &&
         work_.launches >= place_.thread_launches;
}

double PileShape::launches_in_a_round() const {
  return static_cast<double>(place_.thread_launches - place_.first_launches) /
         static_cast<double>(std::max<uint64_t>(rounds() - 1, 1));
}

// The last round's own launches may come after its last high.
bool PileShape::is_followed_by_launches() const {
  const double allowed_rounds = std::max(1.5, static_cast<double>(rounds()) / 16);
  return static_cast<double>(work_.launches - place_.thread_launches) >
         allowed_rounds * launches_in_a_round();
}

bool PileShape::is_followed_by_new_kernel() const {
  return !work_.first_launches_ns.empty() && work_.first_launches_ns.back() > place_.last_ns &&
         place_.second_round_ns != 0;
}

bool PileShape::shows_by_count() const {
  if (is_ruled_out() || !is_steady_in_time()) return false;
  if (ends_in_shortage()) return true;
  if (!is_lasting() && place_.steps < tally::kLeastPile) return false;
  if (is_lasting() && (rounds() >= kEndlessRounds || launches_in_a_round() >= kLaunchesOfAStep)) return true;
  if (can_count_launches()) return !is_followed_by_launches();
  return is_lasting() || rounds() > 2 * tally::kLeastPile || !is_followed_by_new_kernel();
}

bool PileShape::shows_by_rounds() const {
  // One buffer for each thread or GPU is set-up, and ever larger ones are a warm-up.
  if (is_ruled_out() || rounds() < kLeastPileRounds || place_.is_spread ||
      4 * place_.largest_so_far > 3 * rounds())
    return false;
  // A cache that fills misses ever more rarely.
  if (has_a_long_round()) return false;
  if (ends_in_shortage()) return true;
  // Until then, its work may be yet to come.
  if (!work_.has_exited) return false;
  if (!can_count_launches()) return is_soon_after(work_.end_ns) && !is_followed_by_new_kernel();
  // The work may be copies, and what is released in good order may have been kept for work that was queued.
  const bool needs_time = work_.transfers > 4 * work_.launches || place_.count == 0;
  if (needs_time && work_.is_end_timed && !is_soon_after(work_.end_ns)) return false;
  return !is_followed_by_launches() &&
         (launches_in_a_round() >= kLaunchesOfAStep || !is_followed_by_new_kernel());
}

}  // namespace gmt::reports
