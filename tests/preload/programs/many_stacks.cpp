// Allocates from more stacks than a table would hold, or from libraries that take each other's place.
//   many-stacks COUNT | many-stacks LIBRARY LIBRARY
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <utility>

#include "tests/preload/programs/workload.h"

namespace {

constexpr size_t kMib = size_t{1} << 20U;

void allocate_small() {
  static constinit CUdeviceptr held = 0;
  CUdeviceptr address = 0;
  check(cuMemAlloc(&address, 512));
  check(cuMemFree(std::exchange(held, address)));
}

void descend(unsigned long path);

template <unsigned kBit>
[[gnu::noinline]] void turn(unsigned long path) {
  descend(path);
  [[maybe_unused]] static constinit volatile unsigned taken = 0;  // Keeps the two apart, and on the stack.
  taken = kBit;
}

// Each bit of the path is a frame.
void descend(unsigned long path) {
  if (path == 1) return allocate_small();
  (path % 2 == 0 ? turn<0> : turn<1>)(path / 2);
}

[[gnu::noinline]] void allocate_around(unsigned long stacks) {
  CUdeviceptr address = 0;
  check(cuMemAlloc(&address, 10 * kMib));  // @around
  for (unsigned long path = 1; path <= stacks; ++path) descend(path);
}

// Prints where its function was.
[[gnu::noinline]] void allocate_in_library(const char* path, size_t bytes) {
  void* library = dlopen(path, RTLD_NOW);
  void* function = dlsym(library, "allocate_in_plugin");
  reinterpret_cast<void (*)(size_t)>(function)(bytes);
  std::printf("%p\n", function);
  dlclose(library);
}

}  // namespace

int main(int argc, char** argv) {
  start_cuda();
  if (argc > 2) {
    for (int i = 1; i < argc; ++i) allocate_in_library(argv[i], static_cast<size_t>(i) * 10 * kMib);
    return EXIT_SUCCESS;
  }
  const unsigned long stacks = std::strtoul(argv[argc - 1], nullptr, 10);
  const volatile int passes = 2;  // Unrolled, the two calls would have two stacks.
  for (int pass = 0; pass < passes; ++pass) allocate_around(pass == 0 ? stacks : 0);
  CUdeviceptr address = 0;
  check(cuMemAlloc(&address, 1024 * kMib));  // @large
}
