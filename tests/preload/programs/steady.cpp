// Does one thing over and over, in two passes, and prints the tracer's allocations and locks in each.
//   steady allocate | allocate-from-pool | launch | allocate-in-range | launch-in-range  ROUNDS
#include <nvtx3/nvToolsExt.h>

#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <utility>

#include "tests/preload/programs/call_counter.h"
#include "tests/preload/programs/workload.h"

namespace {

// The last block is freed only after the next is made, so the driver keeps its page and asks for no other.
[[gnu::noinline]] void do_round(std::string_view what, CUfunction kernel, CUdeviceptr& held) {
  const bool in_range = what.ends_with("-in-range");
  if (in_range) nvtxRangePushA("step");
  CUdeviceptr address = 0;
  if (what.starts_with("launch")) {
    check(launch_once(kernel));
  } else if (what == "allocate-from-pool") {
    check(cuMemAllocAsync(&address, 512, nullptr));
    if (held != 0) check(cuMemFreeAsync(held, nullptr));
  } else {
    check(cuMemAlloc(&address, 512));
    if (held != 0) check(cuMemFree(held));
  }
  held = address;
  if (in_range) nvtxRangePop();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return EXIT_FAILURE;
  const long rounds = std::strtol(argv[2], nullptr, 10);
  start_cuda();
  CUfunction kernel = load_step();
  CUdeviceptr held = 0;
  take_call_counts();
  for (long round = 1; round <= 2 * rounds; ++round) {
    do_round(argv[1], kernel, held);
    if (round % rounds != 0) continue;
    const CallCounts counts = take_call_counts();
    std::printf("(%lu, %lu), ", counts.allocations, counts.locks);
  }
}
