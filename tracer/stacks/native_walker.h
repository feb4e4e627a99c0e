// The calling thread's return addresses. Unwinding is too slow for every allocation, so a walk is remembered
// with the places where its return addresses lay, and a stack that has them all again is the same stack.
#pragma once

#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <vector>

namespace gmt::tracer {

struct NativeFrame {
  uintptr_t return_address = 0;
  uintptr_t slot = 0;  // Where on the stack the call put it. The caller's variables lie above.
};

// Not thread-safe.
class NativeWalker {
 public:
  NativeWalker();

  // Innermost first, our own frames included. Valid until the next call.
  const std::vector<NativeFrame>& walk();

  // After an unload the same addresses can mean other code.
  void forget();

 private:
  using Walk = std::vector<NativeFrame>;

  std::unordered_map<uintptr_t, std::vector<Walk>> walks_;  // By the stack address that they start from.
  size_t count_ = 0;
  Walk latest_;
};

}  // namespace gmt::tracer
