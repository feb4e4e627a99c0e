#include "reports/audit/scan/budget.h"

#include <algorithm>

#include "reports/audit/scan/refusal.h"

namespace gmt::scan {
namespace {

std::string in_mib(uint64_t bytes) { return std::to_string(bytes / kMiB) + " MiB"; }

}  // namespace

Budget::Budget(uint64_t file_bytes, const Limits& limits)
    : limits_{limits},
      max_expanded_bytes_{limits.total_allowance_bytes + (file_bytes * kMaxExpansionRatio)} {}

void Budget::spend_entry() {
  if (entries_ == limits_.entries) {
    throw over_limit("more than " + std::to_string(limits_.entries) + " members and fatbin entries");
  }
  ++entries_;
}

void Budget::spend_expansion(uint64_t bytes) {
  if (bytes > max_expanded_bytes_ - expanded_bytes_) {
    throw over_limit("the file expands to more than " + in_mib(max_expanded_bytes_) + " in all");
  }
  expanded_bytes_ += bytes;
}

void Budget::spend_result(uint64_t bytes) {
  if (result_bytes_.fetch_add(bytes) + bytes > limits_.result_bytes) {
    result_bytes_ -= bytes;
    throw over_limit("its kernels and names take more than " + in_mib(limits_.result_bytes));
  }
}

void Budget::check_cubin(uint64_t bytes) const {
  if (bytes > limits_.cubin_bytes) throw over_limit("a cubin is larger than " + in_mib(limits_.cubin_bytes));
}

void Budget::check_stream(uint64_t compressed_bytes, uint64_t expanded_bytes) const {
  const uint64_t most = std::min(limits_.stream_bytes,
                                 limits_.stream_allowance_bytes + (compressed_bytes * kMaxExpansionRatio));
  if (expanded_bytes > most) {
    throw over_limit(std::to_string(compressed_bytes) + " compressed bytes expand to more than " +
                     in_mib(most));
  }
}

}  // namespace gmt::scan
