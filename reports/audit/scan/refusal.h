#pragma once

#include <stdexcept>
#include <string>

namespace gmt::scan {

// Ends the reading of one file or member. The message leaves out the path, which the caller knows.
class Refusal : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

inline Refusal damaged(const std::string& what) { return Refusal{"damaged: " + what}; }
inline Refusal over_limit(const std::string& what) { return Refusal{"over a limit: " + what}; }

}  // namespace gmt::scan
