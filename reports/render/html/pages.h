// Each result as one HTML file.
#pragma once

#include <string>

#include "reports/audit/ranking.h"
#include "reports/cases/reproduction.h"
#include "reports/model/diff.h"

namespace gmt::reports::html {

std::string report_page(const Report& report);

std::string diff_page(const Diff& diff, const Report& before, const Report& after);

std::string audit_page(const Audit& audit, const Ranking& ranking);

std::string audit_diff_page(const Diff& diff);

std::string repro_page(const cases::Reproduction& reproduction);

}  // namespace gmt::reports::html
