#include "cli/exit_status.h"
#include "cli/present_gpu.h"
#include "cli/verbs/verbs.h"
#include "reports/audit/gate.h"
#include "reports/audit/gather.h"
#include "reports/audit/gpus.h"
#include "reports/audit/prediction.h"
#include "reports/render/audit_document.h"
#include "reports/render/html/pages.h"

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

int audit(const AuditOptions& options) {
  const std::optional<reports::TargetGpu> gpu = options.scope.chosen_gpu();
  const std::vector<reports::Rule> rules = reports::parse_audit_rules(options.rules, gpu.has_value());
  reports::Audit audit = options.scope.gather(options.paths);
  const bool any_refused = warn_of_refusals(audit);
  if (audit.binaries_read == 0) return kBadInput;

  reports::predict(audit, gpu);
  const reports::Ranking ranking = reports::rank_kernels(audit);
  for (const reports::Rule& rule : rules) audit.rules.push_back(reports::judge(rule, audit, ranking));
  const Destination& destination = options.destination;
  deliver(
      audit, [&](reports::Detail detail) { return reports::audit_document(audit, ranking, detail); },
      [&] { return reports::html::audit_page(audit, ranking); }, destination);
  const int status = status_of_rules(audit.rules, destination);
  return status == kFine && any_refused ? kBadInput : status;
}

}  // namespace gmt::cli
