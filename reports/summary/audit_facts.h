// What follows from an audit without being a field of it.
#pragma once

#include <cstddef>
#include <vector>

namespace gmt::reports {

struct Audit;
struct AuditedFile;
struct AuditedKernel;
struct Ranking;

// Those that were not refused.
std::vector<const AuditedFile*> files_read(const Audit& audit);

// At most `limit`, the largest frame first.
std::vector<const AuditedKernel*> kernels_with_frames(const Ranking& ranking, size_t limit);

}  // namespace gmt::reports
