// NVTX is compiled into each program, and calls a tool only if NVTX_INJECTION64_PATH names one. Setting that
// would show in the environment of the program and its children, so getenv answers for it instead, unless it
// is set.
//
// Every function returns what it would with no tool attached, except that a registered string gets a handle.
// Domains get none, since some libraries start to annotate, at a cost, once they have one.
#include <dlfcn.h>
#include <unistd.h>

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "tracer/call_scope.h"
#include "tracer/process/first_copy.h"
#include "tracer/process/loader.h"
#include "tracer/session.h"

namespace gmt::interpose {
namespace {

using Getenv = char* (*)(const char*);

constinit std::atomic<Getenv> next_getenv{nullptr};
constinit std::atomic<const char*> own_path{nullptr};

[[gnu::constructor]] void find_next_getenv() {
  Getenv next = nullptr;
  tracer::bind_symbol(RTLD_NEXT, "getenv", next);
  own_path = tracer::library_of(tracer::first_copy());
  next_getenv = next;
}

// Allocators and sanitizers read their options before our initialiser has run, and before the loader may be
// used.
[[gnu::no_sanitize("address", "thread", "undefined")]] char* early_getenv(const char* name) {
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    size_t i = 0;
    while (name[i] != '\0' && name[i] == (*entry)[i]) ++i;
    if (name[i] == '\0' && (*entry)[i] == '=') return *entry + i + 1;
  }
  return nullptr;
}

int push(const char* name) {
  tracer::OpenRanges::of_this_thread().push(name != nullptr ? name : "");
  return NVTX_NO_PUSH_POP_TRACKING;
}

int push_wide(const wchar_t* name) {
  std::array<char, 128> narrow{};
  for (size_t i = 0; name != nullptr && name[i] != 0 && i + 1 < narrow.size(); ++i) {
    narrow.at(i) = name[i] > 0 && name[i] < 0x80 ? static_cast<char>(name[i]) : '?';
  }
  return push(narrow.data());
}

int push_attributes(const nvtxEventAttributes_t* attributes) {
  if (attributes == nullptr) return push(nullptr);
  switch (attributes->messageType) {
    case NVTX_MESSAGE_TYPE_ASCII: return push(attributes->message.ascii);
    case NVTX_MESSAGE_TYPE_UNICODE: return push_wide(attributes->message.unicode);
    case NVTX_MESSAGE_TYPE_REGISTERED:
      return push(reinterpret_cast<const char*>(attributes->message.registered));
    default: return push(nullptr);
  }
}

int pop() {
  if (tracer::Session* session = tracer::Session::active();
      tracer::OpenRanges::of_this_thread().pop() && session != nullptr) {
    const int error = errno;
    const tracer::CallScope inside_hook{*session, nullptr};  // So that an exit from here takes no lock.
    session->guard([&] { session->ranges.record_end(); });
    errno = error;
  }
  return NVTX_NO_PUSH_POP_TRACKING;
}

int push_in_domain(nvtxDomainHandle_t /*domain*/, const nvtxEventAttributes_t* attributes) {
  return push_attributes(attributes);
}

// The handle is a copy that is never freed, so their number is bounded.
nvtxStringHandle_t register_string(nvtxDomainHandle_t /*domain*/, const char* text) {
  constexpr size_t kMaxStrings = 20'000;
  constexpr size_t kMaxBytes = 200;
  static constinit std::atomic<size_t> strings{0};
  if (text == nullptr || strings.fetch_add(1) >= kMaxStrings) return nullptr;
  return reinterpret_cast<nvtxStringHandle_t>(strndup(text, kMaxBytes));
}

template <class Function>
void attach(const NvtxExportTableCallbacks& callbacks, NvtxCallbackModule module, unsigned id,
            Function* function) {
  NvtxFunctionTable table = nullptr;
  unsigned size = 0;
  if (callbacks.GetModuleFunctionTable(module, &table, &size) != 0 && id < size && table[id] != nullptr) {
    *table[id] = reinterpret_cast<NvtxFunctionPointer>(function);
  }
}

}  // namespace
}  // namespace gmt::interpose

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved ones.
extern "C" [[gnu::visibility("default"), gnu::no_sanitize("address", "thread")]] char* getenv(
    const char* name) noexcept {
  namespace interpose = gmt::interpose;
  const interpose::Getenv next = interpose::next_getenv.load(std::memory_order_acquire);
  if (next == nullptr) return interpose::early_getenv(name);
  char* value = next(name);
  if (value != nullptr || std::strcmp(name, "NVTX_INJECTION64_PATH") != 0) return value;
  return const_cast<char*>(interpose::own_path.load());
}

// NOLINTNEXTLINE(readability-identifier-naming): NVTX looks for this name.
extern "C" [[gnu::visibility("default")]] int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table) {
  namespace interpose = gmt::interpose;
  const auto* callbacks = static_cast<const NvtxExportTableCallbacks*>(get_table(NVTX_ETID_CALLBACKS));
  if (callbacks == nullptr) return 0;
  interpose::attach(*callbacks, NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangePushA, interpose::push);
  interpose::attach(*callbacks, NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangePushW, interpose::push_wide);
  interpose::attach(*callbacks, NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangePushEx, interpose::push_attributes);
  interpose::attach(*callbacks, NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangePop, interpose::pop);
  interpose::attach(*callbacks, NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRangePushEx,
                    interpose::push_in_domain);
  interpose::attach(*callbacks, NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRangePop, interpose::pop);
  interpose::attach(*callbacks, NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRegisterStringA,
                    interpose::register_string);
  return 1;
}
