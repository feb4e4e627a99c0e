#include "reports/replay/memory/requests.h"

namespace gmt::reports {

using recording::Action;
using recording::Resource;

Requests::Key Requests::key_of(Resource resource, uint64_t handle) {
  const bool is_address = resource == Resource::kManagedMemory || resource == Resource::kPoolMemory;
  return {is_address ? Resource::kDeviceMemory : resource, handle};
}

void Requests::apply(const recording::Call& call, const Cause& cause, uint32_t device) {
  if (call.result != 0) return;
  switch (call.action) {
    case Action::kAcquire: return acquire(call, cause, device);
    case Action::kRelease: return release(key_of(call.resource, call.handle), call);
    case Action::kRetain: return retain(call.handle);
    case Action::kMap: mappings_[call.detail] = call.handle; return retain(call.handle);
    case Action::kUnmap: return unmap(call);
    case Action::kReset: return reset(call);
    default: return;
  }
}

void Requests::acquire(const recording::Call& call, const Cause& cause, uint32_t device) {
  Request request{
      call.resource,       device, call.context, cause, call.bytes, call.start_ns + call.duration_ns,
      call.thread_launches};
  // Physical memory that is not on a device is pinned host memory, but is released by its handle all the
  // same.
  if (call.resource == Resource::kPhysicalMemory && call.detail != 0)
    request.resource = Resource::kPinnedMemory;
  // A handle that is still live was freed by a thread that has yet to say so.
  const auto [entry, is_new] = live_.try_emplace(key_of(call.resource, call.handle), request);
  if (!is_new) listener_(std::exchange(entry->second, request), -1, call.start_ns);
  listener_(request, +1, call.start_ns);
}

void Requests::release(const Key& key, const recording::Call& call) {
  const auto entry = live_.find(key);
  // One that was made after the release began is the next owner of the handle.
  if (entry == live_.end() || entry->second.made_ns > call.start_ns || --entry->second.references > 0) return;
  listener_(entry->second, -1, call.start_ns);
  live_.erase(entry);
}

void Requests::retain(uint64_t handle) {
  if (const auto entry = live_.find({Resource::kPhysicalMemory, handle}); entry != live_.end())
    ++entry->second.references;
}

void Requests::unmap(const recording::Call& call) {
  auto mapping = mappings_.lower_bound(call.detail);
  while (mapping != mappings_.end() && mapping->first - call.detail < call.bytes) {
    release({Resource::kPhysicalMemory, mapping->second}, call);
    mapping = mappings_.erase(mapping);
  }
}

// Pool and virtual memory belong to the device, and outlive a context.
void Requests::reset(const recording::Call& call) {
  std::erase_if(live_, [&](const auto& entry) {
    const auto& [key, request] = entry;
    const bool ends = request.context == call.handle && request.resource != Resource::kPoolMemory &&
                      key.first != Resource::kPhysicalMemory;
    if (ends) listener_(request, -1, call.start_ns);
    return ends;
  });
}

}  // namespace gmt::reports
