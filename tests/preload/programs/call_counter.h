// A preload that counts what libgpumemtrace.so asks of the heap, and the locks that it takes, on each thread.
#pragma once

#include <cstdint>

struct CallCounts {
  uint64_t allocations;
  uint64_t locks;
};

// This thread's, since its last call of this.
extern "C" CallCounts take_call_counts();
