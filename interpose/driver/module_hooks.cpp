// Loading code, and looking kernels up in it.
#include "interpose/driver/hooks.h"

namespace gmt::interpose {
namespace {

using recording::Resource;

// The runtime registers hundreds of libraries before there is a context, at no cost in device memory.
void library_load(DriverCall& call, const uint64_t* library) {
  if (call.session().driver.current_context() != nullptr) acquire(call, Resource::kModule, library);
}

void unload(DriverCall& call) {
  watch(call);
  call.forward();
  call.session().launches.forget();
}

void module_unload(DriverCall& call, uint64_t module) {
  release<Resource::kModule>(call, module);
  unload(call);
}

void library_unload(DriverCall& call, uint64_t library) {
  if (!call.session().is_exiting()) release<Resource::kModule>(call, library);
  unload(call);
}

void module_get_function(DriverCall& call, const CUfunction* function, CUmodule /*module*/,
                         const char* name) {
  watch(call);
  if (call.forward()) call.session().launches.handles().add_function(*function, name);
}

void library_get_kernel(DriverCall& call, const CUkernel* kernel, CUlibrary /*library*/, const char* name) {
  watch(call);
  if (call.forward()) call.session().launches.handles().add_kernel(*kernel, name);
}

void kernel_get_function(DriverCall& call, const CUfunction* function, CUkernel kernel) {
  watch(call);
  if (call.forward()) call.session().launches.handles().add_function(*function, kernel);
}

constexpr auto kModuleHooks = std::to_array<Hook>({
    {"cuModuleLoad", 2000, typed<create<Resource::kModule>>},
    {"cuModuleLoadData", 2000, typed<create<Resource::kModule>>},
    {"cuModuleLoadDataEx", 2010, typed<create<Resource::kModule>>},
    {"cuModuleLoadFatBinary", 2000, typed<create<Resource::kModule>>},
    {"cuModuleUnload", 2000, typed<module_unload>},
    {"cuModuleGetFunction", 2000, typed<module_get_function>},
    {"cuModuleGetGlobal_v2", 3020, watch},
    {"cuLibraryLoadData", 12000, typed<library_load>},
    {"cuLibraryLoadFromFile", 12000, typed<library_load>},
    {"cuLibraryUnload", 12000, typed<library_unload>},
    {"cuLibraryGetKernel", 12000, typed<library_get_kernel>},
    {"cuLibraryGetModule", 12000, watch},
    {"cuLibraryGetGlobal", 12000, watch},
    {"cuKernelGetFunction", 12000, typed<kernel_get_function>},
    {"cuKernelGetAttribute", 12000, watch},
    {"cuKernelSetAttribute", 12000, watch},
    {"cuFuncGetAttribute", 2020, watch},
    {"cuFuncLoad", 12040, watch},
});

}  // namespace

std::span<const Hook> module_hooks() { return kModuleHooks; }

}  // namespace gmt::interpose
