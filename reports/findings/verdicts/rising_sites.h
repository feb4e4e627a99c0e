// Applies the rule for growth to each site of a process. Reports, `--watch` and `metrics` all go by this.
#pragma once

#include <vector>

#include "reports/analysis/call_sites.h"
#include "reports/findings/verdicts/growth_rule.h"
#include "tally/tally.h"

namespace gmt::reports {

struct RisingSite {
  tally::History::Site site;
  // Several if their labels differ only in a number. That of a pool is the one that grew it most.
  std::vector<Id> stacks;
  Rise rise;
  uint64_t bytes = 0;  // By how much its floor rose, and how many things that is.
  uint64_t count = 0;
  uint64_t kept_count = UINT64_MAX;  // Of one that replaces: how many it holds between two steps.
  uint64_t kept_bytes = UINT64_MAX;  // Of one that may be in mid-step: the most that can have piled up.
  uint64_t made = 0;                 // In the whole run.
  uint64_t made_in_rise = 0;
  uint64_t backward_passes = 0;  // During the rise.
  uint64_t held_bytes = 0;       // Of the driver's blocks that its calls took.
  tally::History::Level most;
  tally::History::Level end;  // After the last free before the exit.
  uint64_t first_ns = 0;
  uint64_t last_ns = 0;
  bool replaces = false;      // It frees each for a larger one.
  bool was_released = false;  // By the program, when the work on it was done.
  bool grows = false;         // The verdict. Without it the site only rises.

  [[nodiscard]] bool takes_device_memory() const {
    return site.resource != recording::Resource::kPinnedMemory &&
           site.resource != recording::Resource::kManagedMemory;
  }
};

// The largest first. With `until_ns`, the work is taken to have ended then. Looks up no symbol.
std::vector<RisingSite> rising_sites(const tally::Tally& all, CallSites& sites,
                                     Count until_ns = std::nullopt);

uint64_t bytes_a_minute(const RisingSite& rising);

}  // namespace gmt::reports
