#include "tracer/stacks/python_runtime.h"

#include <link.h>

#include <span>
#include <string_view>

namespace gmt::tracer {
namespace {

// What one loaded module defines. dlsym would miss a library loaded RTLD_LOCAL, clear the program's pending
// dlerror, and wait for a lock that a library's initialiser holds while it calls the driver.
class Exports {
 public:
  explicit Exports(const dl_phdr_info& module) : bias_{module.dlpi_addr} {
    for (const ElfW(Phdr) & segment : std::span{module.dlpi_phdr, module.dlpi_phnum}) {
      if (segment.p_type != PT_DYNAMIC) continue;
      for (const auto* entry = reinterpret_cast<const ElfW(Dyn)*>(bias_ + segment.p_vaddr);
           entry->d_tag != DT_NULL; ++entry) {
        // The loader relocates these in place, unless the segment is read-only.
        const uintptr_t address = entry->d_un.d_ptr + (entry->d_un.d_ptr < bias_ ? bias_ : 0);
        if (entry->d_tag == DT_GNU_HASH) table_ = reinterpret_cast<const uint32_t*>(address);
        if (entry->d_tag == DT_SYMTAB) symbols_ = reinterpret_cast<const ElfW(Sym)*>(address);
        if (entry->d_tag == DT_STRTAB) names_ = reinterpret_cast<const char*>(address);
      }
    }
  }

  // Zero if there is none.
  [[nodiscard]] uintptr_t find(std::string_view name) const {
    if (table_ == nullptr || symbols_ == nullptr || names_ == nullptr || table_[0] == 0) return 0;
    const uint32_t bucket_count = table_[0];
    const uint32_t first_hashed = table_[1];
    const uint32_t* buckets = table_ + 4 + size_t{table_[2]} * (sizeof(ElfW(Addr)) / sizeof(uint32_t));
    const uint32_t* chains = buckets + bucket_count;
    uint32_t hash = 5381;
    for (const unsigned char letter : name) hash = hash * 33 + letter;
    for (uint32_t index = buckets[hash % bucket_count]; index != 0 && index >= first_hashed; ++index) {
      const ElfW(Sym) & symbol = symbols_[index];
      if (symbol.st_shndx != SHN_UNDEF && name == names_ + symbol.st_name) return bias_ + symbol.st_value;
      if ((chains[index - first_hashed] & 1U) != 0) break;
    }
    return 0;
  }

 private:
  uintptr_t bias_ = 0;
  const uint32_t* table_ = nullptr;
  const ElfW(Sym) * symbols_ = nullptr;
  const char* names_ = nullptr;
};

uint64_t version_of(const Exports& python) {
  if (const uintptr_t version = python.find("Py_Version")) return *reinterpret_cast<const uint64_t*>(version);
  // Py_NewRef came with 3.10, and Py_Version with 3.11.
  return python.find("Py_NewRef") != 0 ? 0x030A00F0 : 0;
}

std::optional<PythonRuntime> runtime_in(const Exports& module, const Exports& executable) {
  const uintptr_t this_thread_state = module.find("PyGILState_GetThisThreadState");
  if (this_thread_state == 0) return std::nullopt;
  const PythonLayout* layout = python_layout(version_of(module));
  const bool is_debug_build = module.find("_Py_NegativeRefcount") != 0;
  if (layout == nullptr || is_debug_build) return std::nullopt;

  const uintptr_t is_finalizing = module.find(layout->minor >= 13 ? "Py_IsFinalizing" : "_Py_IsFinalizing");
  const uintptr_t code_type = module.find("PyCode_Type");
  if (is_finalizing == 0 || code_type == 0) return std::nullopt;
  // A free-threaded build has larger object headers, so it fails here.
  if (*reinterpret_cast<const uint64_t*>(code_type + PythonLayout::kTypeBasicSize) != layout->code.bytes)
    return std::nullopt;
  // An executable that names a library's variable gets its own copy, which the library then uses too.
  const uintptr_t copied_type = executable.find("PyCode_Type");
  return PythonRuntime{layout, copied_type != 0 ? copied_type : code_type,
                       reinterpret_cast<void* (*)()>(this_thread_state),
                       reinterpret_cast<int (*)()>(is_finalizing)};
}

}  // namespace

std::vector<PythonRuntime> python_runtimes() {
  struct Search {
    std::optional<Exports> executable;
    std::array<PythonRuntime, 4> found;
    size_t count = 0;
  } search;
  const auto visit = [](dl_phdr_info* info, size_t /*size*/, void* state) {
    Search& so_far = *static_cast<Search*>(state);
    const Exports module{*info};
    if (!so_far.executable) so_far.executable = module;
    if (const auto runtime = runtime_in(module, *so_far.executable)) so_far.found[so_far.count++] = *runtime;
    return so_far.count == so_far.found.size() ? 1 : 0;
  };
  dl_iterate_phdr(visit, &search);
  return {search.found.begin(), search.found.begin() + static_cast<ptrdiff_t>(search.count)};
}

}  // namespace gmt::tracer
