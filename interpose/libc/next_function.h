#pragma once

#include <dlfcn.h>

#include <atomic>

#include "tracer/process/loader.h"

namespace gmt::interpose {

// The definition that one of our exports stands before. Looking a symbol up clears dlerror and is unsafe in a
// signal handler, so each is also asked for in a constructor, before the program runs.
template <class Function>
class NextFunction {
 public:
  constexpr explicit NextFunction(const char* name) noexcept : name_{name} {}

  [[gnu::always_inline]] Function* get() {
    void* found = found_.load(std::memory_order_relaxed);
    if (found == nullptr)
      found_.store(found = tracer::find_symbol(RTLD_NEXT, name_), std::memory_order_relaxed);
    return reinterpret_cast<Function*>(found);
  }

 private:
  const char* name_;
  std::atomic<void*> found_{nullptr};
};

}  // namespace gmt::interpose
