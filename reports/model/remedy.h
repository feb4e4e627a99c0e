// The part of a report that a replay of its allocations predicts.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reports/model/describe.h"

namespace gmt::reports {

struct Remedy {
  static constexpr std::string_view kDefinition = "remedy";

  std::string id;
  std::string text;
  uint64_t saving_bytes = 0;
  bool is_bound = false;
  std::optional<bool> fits;
  Count largest;

  static void describe(auto& self, auto&& field) {
    field("id", self.id, "Such as expandable-segments.");
    field("text", self.text, "What to change.");
    field("saving_bytes", self.saving_bytes, "By how much the peak is predicted to fall.");
    field("is_bound", self.is_bound, "Whether that is only the most that it can save.");
    field("fits", self.fits,
          "Whether the run is predicted to fit with it; after a refusal, to get past that request.");
    field("largest", self.largest, "In a fit over sizes, the largest that is predicted to fit with it.");
  }
};

struct ReplayReport {
  Text problem;
  std::optional<bool> fits_unfragmented;
  Count kv_cache_step_bytes;
  std::vector<Remedy> remedies;

  static void describe(auto& self, auto&& field) {
    field("problem", self.problem, "Why nothing is predicted.");
    field("fits_unfragmented", self.fits_unfragmented,
          "Whether the refused request would have fitted with expandable segments on one stream.");
    field("kv_cache_step_bytes", self.kv_cache_step_bytes,
          "What a KV cache gained in each step before the refusal; null unless one was growing.");
    field("remedies", self.remedies, "Those that save something, the best first.");
  }
};

}  // namespace gmt::reports
