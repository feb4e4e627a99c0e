#pragma once

namespace gmt::reports {

struct Draft;
struct ProcessReport;

void write_process(const ProcessReport& process, Draft& out);

}  // namespace gmt::reports
