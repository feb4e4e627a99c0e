#include "tracer/cuda/kernel_handles.h"

namespace gmt::tracer {

void KernelHandles::add_kernel(CUkernel kernel, const char* name) { add(kernel, true, name); }

void KernelHandles::add_function(CUfunction function, const char* name) { add(function, false, name); }

void KernelHandles::add_function(CUfunction function, CUkernel of_kernel) {
  add(function, false, find(of_kernel).name.c_str());
}

void KernelHandles::add(void* handle, bool is_kernel, const char* name) {
  const bool needs_name = driver_.func_get_name == nullptr && name != nullptr;
  const std::lock_guard lock{mutex_};
  if (is_kernel || needs_name) {
    lookups_[handle] = {is_kernel, needs_name ? name : ""};
  } else {
    lookups_.erase(handle);
  }
}

KernelHandles::Lookup KernelHandles::find(void* handle) {
  const std::lock_guard lock{mutex_};
  const auto lookup = lookups_.find(handle);
  return lookup == lookups_.end() ? Lookup{} : lookup->second;
}

KernelFacts KernelHandles::describe(void* handle, uint32_t device) {
  const Lookup lookup = find(handle);
  // The other kind is tried too, for a handle that came by a way with no hook.
  for (const bool is_kernel : {lookup.is_kernel, !lookup.is_kernel}) {
    const char* name = nullptr;
    const bool named =
        Driver::ask(is_kernel ? driver_.kernel_get_name : driver_.func_get_name, &name, handle);
    if (named && name != nullptr) return {name, attributes(handle, is_kernel, device)};
  }
  return {lookup.name, attributes(handle, lookup.is_kernel, device)};
}

std::optional<recording::KernelAttributes> KernelHandles::attributes(void* handle, bool is_kernel,
                                                                     uint32_t device) const {
  const auto get = [&]<class T>(CUfunction_attribute which, T& to) {
    int value = 0;
    const bool known =
        is_kernel ? Driver::ask(driver_.kernel_get_attribute, &value, which, static_cast<CUkernel>(handle),
                                static_cast<CUdevice>(device))
                  : Driver::ask(driver_.func_get_attribute, &value, which, static_cast<CUfunction>(handle));
    to = static_cast<T>(value);
    return known;
  };
  recording::KernelAttributes found;
  if (get(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, found.frame_bytes) &&
      get(CU_FUNC_ATTRIBUTE_NUM_REGS, found.registers) &&
      get(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, found.static_shared_bytes) &&
      get(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, found.max_threads) &&
      get(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, found.max_dynamic_shared_bytes) &&
      get(CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, found.shared_carveout)) {
    return found;
  }
  return std::nullopt;
}

}  // namespace gmt::tracer
