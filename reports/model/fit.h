// The result of `fit`. All of its figures are predicted.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reports/model/remedy.h"
#include "reports/model/role.h"
#include "reports/model/site.h"

namespace gmt::reports {

struct Prediction {
  static constexpr std::string_view kDefinition = "prediction";

  Count value;
  uint64_t peak_live_bytes = 0;
  uint64_t peak_reserved_bytes = 0;
  uint64_t peak_bytes = 0;
  bool fits = false;

  static void describe(auto& self, auto&& field) {
    field("value", self.value, "The size; null for a single run.");
    field("peak_live_bytes", self.peak_live_bytes, "The most that its tensors or buffers take.");
    field("peak_reserved_bytes", self.peak_reserved_bytes,
          "The most that the allocator holds: within the limit if it fits, and otherwise without one.");
    field("peak_bytes", self.peak_bytes, "That, and all else that the process holds.");
    field("fits", self.fits, "Whether every request is granted.");
  }
};

struct PredictedLine {
  std::string kind;
  uint64_t bytes = 0;
  std::optional<Site> site;

  static void describe(auto& self, auto&& field) {
    field("kind", self.kind, "A role, or allocations, free, local_memory or outside.");
    field("bytes", self.bytes, "When the tensors or buffers are at their peak.");
    field("site", self.site, "The line that makes them.");
  }
};

struct Fit {
  static constexpr std::string_view kKind = "fit";

  std::string gpumemtrace_version = GMT_VERSION;
  Text gpu;
  uint64_t limit_bytes = 0;
  Count cap_bytes;
  Text varied;
  std::vector<uint64_t> recorded;
  Count largest;
  bool fits = false;
  Prediction answer;
  std::vector<Prediction> predictions;
  std::vector<PredictedLine> ledger;
  std::vector<Remedy> remedies;
  std::vector<std::string> notes;

  static void describe(auto& self, auto&& field) {
    field("gpumemtrace_version", self.gpumemtrace_version, "Of the program that wrote this.");
    field("gpu", self.gpu, "The card that is predicted for; null with --memory.");
    field("limit_bytes", self.limit_bytes, "All that the process may hold.");
    field("cap_bytes", self.cap_bytes, "The program's own cap on PyTorch's cache, if that sets the limit.");
    field("varied", self.varied, "The option whose value differs between the runs; null for a single run.");
    field("recorded", self.recorded, "Its values in the runs.");
    field("largest", self.largest, "The value below the first that fails; null if even 1 does.");
    field("fits", self.fits, "Whether `answer` does.");
    field("answer", self.answer, "For the single run, the value of --at, or else the largest value or 1.");
    field("predictions", self.predictions, "By value, with the answer among them.");
    field("ledger", self.ledger, "Of the answer, largest first. Sums to its peak_bytes.");
    field("remedies", self.remedies, "Their savings are at the answer. The best first.");
    field("notes", self.notes, "What is assumed, and what the runs cannot show.");
  }
};

}  // namespace gmt::reports
