// What a diff says about one process that both sides have.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace gmt::reports {

struct Comparison;
struct Draft;
struct Report;

inline constexpr size_t kSummaryChanges = 6;

// "3 more effects; --full lists them"
std::string more_changes_text(size_t count, std::string_view what);

void write_comparison(const Comparison& comparison, const Report& before, const Report& after, Draft& out);

}  // namespace gmt::reports
