#include "cli/audit_scope.h"

#include "cli/output.h"
#include "cli/present_gpu.h"
#include "reports/audit/gather.h"
#include "reports/audit/gpus.h"
#include "reports/model/audit.h"

namespace gmt::cli {

std::optional<reports::TargetGpu> AuditScope::chosen_gpu() const {
  if (gpu == "none") return std::nullopt;
  return gpu.empty() ? present_gpu() : reports::gpu_named(gpu);
}

reports::Audit AuditScope::gather(std::span<const std::filesystem::path> paths) const {
  return reports::gather_binaries(paths,
                                  no_deps ? reports::Libraries::kLeftOut : reports::Libraries::kFollowed);
}

bool warn_of_refusals(const reports::Audit& audit) {
  bool any = false;
  for (const reports::AuditedFile& file : audit.files) {
    if (!file.refusal) continue;
    warn(file.path + ": " + *file.refusal);
    any = true;
  }
  return any;
}

}  // namespace gmt::cli
