#include "reports/replay/memory/ledger.h"

namespace gmt::reports {

void Ledger::hold(const Cause& cause, int64_t bytes, uint64_t time_ns) {
  change(cause, &Amount::held_bytes, bytes, time_ns);
  if (bytes == 0) return;
  history_.change(cause.category, bytes, time_ns);
  if (watcher_) watcher_({cause, bytes, 0, time_ns});
}

void Ledger::request(const Cause& cause, int64_t bytes, uint64_t time_ns) {
  change(cause, &Amount::requested_bytes, bytes, time_ns);
  if (bytes != 0 && watcher_) watcher_({cause, 0, bytes, time_ns});
}

void Ledger::change(const Cause& cause, uint64_t Amount::* part, int64_t bytes, uint64_t time_ns) {
  Line& line = lines_[cause];
  if (line.saved_for_peak != peak_number_) {
    line.at_peak = line.now;
    line.saved_for_peak = peak_number_;
  }
  line.now.*part += static_cast<uint64_t>(bytes);
  total_.*part += static_cast<uint64_t>(bytes);
  if (total_ > peak_) {
    peak_ = total_;
    peak_ns_ = time_ns;
    ++peak_number_;
  }
}

Balance Ledger::now() const {
  Balance balance;
  for (const auto& [cause, line] : lines_) {
    if (line.now != Amount{}) balance.emplace_back(cause, line.now);
  }
  return balance;
}

Balance Ledger::at_peak() const {
  Balance balance;
  for (const auto& [cause, line] : lines_) {
    const Amount& amount = line.saved_for_peak == peak_number_ ? line.at_peak : line.now;
    if (amount != Amount{}) balance.emplace_back(cause, amount);
  }
  return balance;
}

}  // namespace gmt::reports
