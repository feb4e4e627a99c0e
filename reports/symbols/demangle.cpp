#include "reports/symbols/demangle.h"

#include <array>
#include <csetjmp>
#include <cstring>

// The static libstdc++'s demangler, in the form that allocates nothing and so can be left midway. A short
// name can expand to terabytes, which __cxa_demangle would try to build.
extern "C" int demangle_in_pieces(const char* name, void (*take)(const char*, size_t, void*),
                                  void* state) __asm__("__gcclibcxx_demangle_callback");

namespace gmt::reports {
namespace {

struct Output {
  std::array<char, size_t{64} << 10U> text;
  size_t size;
  std::jmp_buf too_long;
};

void append(const char* piece, size_t bytes, void* state) {
  auto& output = *static_cast<Output*>(state);
  if (bytes > output.text.size() - output.size) std::longjmp(output.too_long, 1);
  std::memcpy(output.text.data() + output.size, piece, bytes);
  output.size += bytes;
}

}  // namespace

std::string demangle(const std::string& name) {
  if (!name.starts_with("_Z")) return name;
  static thread_local Output output;
  output.size = 0;
  if (setjmp(output.too_long) != 0) return name;
  if (demangle_in_pieces(name.c_str(), append, &output) != 0) return name;
  return {output.text.data(), output.size};
}

}  // namespace gmt::reports
