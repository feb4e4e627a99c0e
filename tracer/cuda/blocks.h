// The process's objects in the kernel driver, as far as they decide which blocks a free takes along and which
// GPU a block is on.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

namespace gmt::tracer {

struct ObjectName {
  uint32_t client = 0;
  uint32_t handle = 0;

  [[nodiscard]] uint64_t key() const { return uint64_t{client} << 32U | handle; }
};

// Thread-safe.
class Blocks {
 public:
  // A device, or with no `gpu` a part of its parent device.
  void add_container(ObjectName name, uint32_t parent, std::optional<uint32_t> gpu);
  void add_block(ObjectName name, uint32_t parent);

  std::optional<uint32_t> gpu_of(ObjectName container);

  // Forgets an object and all under it; a client's handle is its own number. Returns the blocks' keys.
  std::vector<uint64_t> remove(ObjectName name);

 private:
  struct Object {
    uint32_t parent = 0;
    bool is_block = false;
    std::optional<uint32_t> gpu;
  };

  void remove_children(ObjectName parent, std::vector<uint64_t>& blocks);

  std::mutex mutex_;
  std::map<uint64_t, Object> objects_;
};

}  // namespace gmt::tracer
