// What a cubin's .debug_frame, which is there without -G too, tells of stack use.
//
// An optimised build copies a kernel's callees into the kernel's section and leaves them out of the call
// graph. If one of them is recursive, the stated stack leaves it out as well, and only its unwind entry shows
// a frame.
#pragma once

#include <cstdint>
#include <unordered_map>

#include "reports/audit/scan/elf_image.h"

namespace gmt::scan {

struct UnwoundFrames {
  uint64_t own_bytes = 0;
  uint64_t largest_callee_bytes = 0;
  bool has_frame_pointer = false;  // A kernel needs one only for alloca.
};

// By the function's symbol.
std::unordered_map<uint64_t, UnwoundFrames> read_unwind_table(const ElfImage& cubin);

}  // namespace gmt::scan
