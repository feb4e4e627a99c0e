// What an audit and a diff of audits say in the same words.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "reports/text/quantities.h"

namespace gmt::reports {

struct Draft;
struct PoolRange;
struct TargetGpu;

namespace audit_text {

inline constexpr size_t kSummaryRows = 8;
inline constexpr const char* kNoGpu = "No GPU, so no pool is predicted; name one, as in --gpu H100.";

std::string gpu_text(const TargetGpu& gpu);
std::string pool_text(const std::optional<PoolRange>& pool);

std::string frame_text(const auto& code) {
  return (code.frame_is_lower_bound ? ">=" : "") + grouped(code.frame_bytes);
}

// Says how many rows a table lacks, if any.
void add_more(size_t left, const char* singular, Draft& out);

void add_notes(const std::vector<std::string>& notes, const char* ending, Draft& out);

}  // namespace audit_text
}  // namespace gmt::reports
