#pragma once

#include <fmt/format.h>

#include "reports/json/json.h"

namespace gmt::reports {

// Gathers small writes into pieces that are worth a system call.
class Piecewise {
 public:
  explicit Piecewise(const Sink& sink) : sink_{sink} {}

  template <class... Arguments>
  void print(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    fmt::format_to(fmt::appender{text_}, format, std::forward<Arguments>(arguments)...);
    if (text_.size() >= kPieceBytes) flush();
  }

  void flush() {
    sink_({text_.data(), text_.size()});
    text_.clear();
  }

 private:
  static constexpr size_t kPieceBytes = size_t{256} << 10U;

  const Sink& sink_;
  fmt::memory_buffer text_;
};

}  // namespace gmt::reports
