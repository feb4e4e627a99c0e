// The dynamic loader, without our own dlsym hook. Nothing here leaves an error for dlerror to report.
#pragma once

#include <string>

namespace gmt::tracer {

using Dlsym = void* (*)(void*, const char*);

// Safe before any initialiser has run.
Dlsym next_dlsym();

void* find_symbol(void* library, const char* name);

template <class Function>
bool bind_symbol(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(find_symbol(library, name));
  return function != nullptr;
}

// Null unless the process has it already.
void* loaded_library(const char* name);

// Null on failure, with the loader's reason in `error`.
void* load_library(const char* name, std::string* error = nullptr);

// The file that an address was loaded from; empty if none.
const char* library_of(const void* address);

bool is_ours(const void* address);

}  // namespace gmt::tracer
