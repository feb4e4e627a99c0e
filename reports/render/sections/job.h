#pragma once

namespace gmt::reports {

struct Draft;
struct Job;

void write_job(const Job& job, Draft& out);

}  // namespace gmt::reports
