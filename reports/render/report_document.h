#pragma once

#include "reports/model/report.h"
#include "reports/render/document.h"

namespace gmt::reports {

std::string one_line_summary(const ProcessReport& process);

// The ranks of a job are set side by side, and have a part of their own only in full.
Document report_document(const Report& report, Detail detail);

// The prose of a process's part, for a page to put between its figures.
Document process_heading(const ProcessReport& process);
Document device_headline(const DeviceReport& device, const ProcessReport& process);
Document process_remarks(const ProcessReport& process, Detail detail);
Document timing_remarks(const ProcessReport& process);

}  // namespace gmt::reports
