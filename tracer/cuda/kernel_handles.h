// Finds a kernel's name and attributes from its handle. A launch takes a CUfunction or a CUkernel in the same
// argument, and each has its own queries.
#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include "tracer/cuda/driver.h"

namespace gmt::tracer {

struct KernelFacts {
  std::string name;  // Mangled.
  std::optional<recording::KernelAttributes> attributes;
};

// Thread-safe.
class KernelHandles {
 public:
  explicit KernelHandles(const Driver& driver) : driver_{driver} {}

  // What the program looks up says which kind a handle is, and on drivers before CUDA 12.3 what it is called.
  void add_kernel(CUkernel kernel, const char* name);
  void add_function(CUfunction function, const char* name);
  void add_function(CUfunction function, CUkernel of_kernel);

  // Ask only after a launch: before it, this would load the kernel early.
  KernelFacts describe(void* handle, uint32_t device);

 private:
  struct Lookup {
    bool is_kernel = false;
    std::string name;
  };

  void add(void* handle, bool is_kernel, const char* name);
  Lookup find(void* handle);
  [[nodiscard]] std::optional<recording::KernelAttributes> attributes(void* handle, bool is_kernel,
                                                                      uint32_t device) const;

  const Driver& driver_;
  std::mutex mutex_;
  std::unordered_map<void*, Lookup> lookups_;
};

}  // namespace gmt::tracer
