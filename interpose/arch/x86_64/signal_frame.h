// What lies on the stack between a signal handler and the code that it interrupted.
#pragma once

#include <ucontext.h>

#include <array>
#include <cstdint>

namespace gmt::arch {

// Whether this is the C library's call of rt_sigreturn, to which a handler returns.
inline bool returns_from_signal(uintptr_t address) {
  constexpr auto kCode = std::to_array<unsigned char>({0x48, 0xC7, 0xC0, 0x0F, 0x00, 0x00, 0x00, 0x0F, 0x05});
  const auto* code = reinterpret_cast<const unsigned char*>(address);
  // Byte by byte, since other code may end sooner.
  for (const unsigned char expected : kCode) {
    if (*code++ != expected) return false;
  }
  return true;
}

// From the stack pointer with which a handler returns.
inline uintptr_t interrupted_address(uintptr_t stack_pointer) {
  return static_cast<uintptr_t>(
      reinterpret_cast<const ucontext_t*>(stack_pointer)->uc_mcontext.gregs[REG_RIP]);
}

}  // namespace gmt::arch
