#include "tracer/cuda/blocks.h"

namespace gmt::tracer {

void Blocks::add_container(ObjectName name, uint32_t parent, std::optional<uint32_t> gpu) {
  if (!gpu) gpu = gpu_of({name.client, parent});
  const std::lock_guard lock{mutex_};
  objects_[name.key()] = {.parent = parent, .gpu = gpu};
}

void Blocks::add_block(ObjectName name, uint32_t parent) {
  const std::lock_guard lock{mutex_};
  objects_[name.key()] = {.parent = parent, .is_block = true};
}

std::optional<uint32_t> Blocks::gpu_of(ObjectName container) {
  const std::lock_guard lock{mutex_};
  const auto object = objects_.find(container.key());
  return object == objects_.end() ? std::nullopt : object->second.gpu;
}

std::vector<uint64_t> Blocks::remove(ObjectName name) {
  const std::lock_guard lock{mutex_};
  const auto object = objects_.extract(name.key());
  if (object && object.mapped().is_block) return {name.key()};
  std::vector<uint64_t> blocks;
  if (object || name.handle == name.client) remove_children(name, blocks);
  return blocks;
}

void Blocks::remove_children(ObjectName parent, std::vector<uint64_t>& blocks) {
  for (std::vector<uint32_t> parents{parent.handle}; !parents.empty();) {
    const uint32_t handle = parents.back();
    parents.pop_back();
    auto object = objects_.lower_bound(ObjectName{parent.client, 0}.key());
    while (object != objects_.end() && object->first >> 32U == parent.client) {
      if (handle != parent.client && object->second.parent != handle) {
        ++object;
        continue;
      }
      if (object->second.is_block) {
        blocks.push_back(object->first);
      } else {
        parents.push_back(static_cast<uint32_t>(object->first));
      }
      object = objects_.erase(object);
    }
  }
}

}  // namespace gmt::tracer
