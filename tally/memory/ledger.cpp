#include "tally/memory/ledger.h"

namespace gmt::tally {

void Ledger::hold(const Cause& cause, int64_t bytes, uint64_t time_ns) {
  change(cause, &Amount::held_bytes, bytes, time_ns);
  if (bytes == 0) return;
  history_.change(cause.category, bytes, time_ns);
  tell(cause, bytes, 0, time_ns);
}

void Ledger::request(const Cause& cause, int64_t bytes, uint64_t time_ns) {
  change(cause, &Amount::requested_bytes, bytes, time_ns);
  if (bytes != 0) tell(cause, 0, bytes, time_ns);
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
    const Amount& amount = at_peak(line);
    if (amount != Amount{}) balance.emplace_back(cause, amount);
  }
  return balance;
}

void Ledger::tell(const Cause& cause, int64_t held_bytes, int64_t requested_bytes, uint64_t time_ns) const {
  if (observer_ != nullptr)
    observer_->on_change({cause, held_bytes, requested_bytes, time_ns, device_, total_.held_bytes,
                          history_.held_bytes(cause.category)});
}

void Ledger::tell_balance(uint64_t time_ns) const {
  Ledger rebuilt;
  rebuilt.watch(observer_, device_);
  for (const auto& [cause, amount] : now()) {
    rebuilt.hold(cause, static_cast<int64_t>(amount.held_bytes), time_ns);
    rebuilt.request(cause, static_cast<int64_t>(amount.requested_bytes), time_ns);
  }
}

void Ledger::drop_empty_lines() {
  std::erase_if(lines_, [this](const auto& entry) {
    return entry.second.now == Amount{} && at_peak(entry.second) == Amount{};
  });
}

}  // namespace gmt::tally
