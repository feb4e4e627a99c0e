// The frameworks and libraries that we know by name. A framework is one row in frameworks.cpp; frames.h has
// what its stacks look like, and settings.h its variables.
#pragma once

#include <string>
#include <string_view>

#include "reports/model/memory.h"

namespace gmt::reports {

// A framework's allocator, which keeps what it has taken for later use.
struct Allocator {
  std::string_view id;    // As a report has it.
  std::string_view name;  // As library_name() gives it.
  std::string_view file;  // The start of the name of the library that has the allocator, if that caches.
  std::string_view item = "allocation";
  std::string_view store = "pool";
  // Advice, for advice_about(). In it, {} stands for the variable with JAX's share of the GPU.
  std::string_view how_to_shrink;  // It goes on from "shrink it with".
  std::string_view how_to_enlarge = "Give the allocator more memory";
  std::string_view how_to_preallocate_less = "Give it a smaller block, with room for that and for its holes.";
};

// Null for a program's own.
const Allocator* allocator_with_id(std::string_view id);

// A program's own gets the defaults, and its id for a name.
Allocator allocator_or_default(std::string_view id);

// Null for any other maker. A file's name alone can mislead: NVIDIA's Python bindings have a module named as
// CuPy's is.
const Allocator* caching_allocator(const Text& owner, const Text& library);
const Allocator* caching_allocator(const auto& maker) {
  return caching_allocator(maker.owner, maker.library);
}

// Null unless the memory is a block of a framework's cache. Its library also makes contexts and streams.
const Allocator* allocator_of_block(Category category, const auto& maker) {
  return is_allocated_by_program(category) ? caching_allocator(maker) : nullptr;
}
const Allocator* cache_of(const ResourceGrowth& grown);

// The id of the allocator whose blocks these are, as a ledger line has it.
Text cache_of(const Holder& holder);

// "PyTorch" for pytorch.
inline std::string framework_name(std::string_view id) { return std::string{allocator_or_default(id).name}; }

// What its users call a thing that it hands out.
inline std::string item_name(std::string_view id) { return std::string{allocator_or_default(id).item}; }
inline std::string items_name(std::string_view id) { return item_name(id) + "s"; }

// "a tensor", "an array".
inline std::string one_item(std::string_view id) {
  return (item_name(id).starts_with('a') ? "an " : "a ") + item_name(id);
}

// "JAX's buffers".
inline std::string items_label(std::string_view id) { return framework_name(id) + "'s " + items_name(id); }

inline std::string store_name(std::string_view id) { return std::string{allocator_or_default(id).store}; }

// "PyTorch's cache", "CuPy's pool".
inline std::string cache_label(std::string_view id) { return framework_name(id) + "'s " + store_name(id); }

// "numba" for .../site-packages/numba/cuda/api.py.
Text installed_package(std::string_view file);

// "cuBLAS" for .../libcublasLt.so.13, and its package for a Python module. None if the file's name says as
// much.
Text library_name(std::string_view path);

// cuBLAS and its like, by the file's name.
bool is_nvidias(const Text& module);

// Those, and the frameworks' own libraries.
bool is_known_library(const Text& module);

// Of an Origin or a Holder.
Text maker_name(const auto& maker) { return maker.library ? maker.library : maker.owner; }

inline bool is_shared_library(const Text& owner) { return owner && owner->find(".so") != std::string::npos; }

}  // namespace gmt::reports
