#pragma once

#include "reports/model/report.h"
#include "reports/render/document.h"

namespace gmt::reports {

Document job_document(const Job& job, Detail detail);

}  // namespace gmt::reports
