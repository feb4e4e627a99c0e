// Gathers the registers that a thunk left untouched into a call's arguments.
#include <bit>

#include "interpose/arch/x86_64/arguments.h"
#include "interpose/arch/x86_64/thunks.h"

int gmt_dispatch(uint64_t rdi, uint64_t rsi, uint64_t rdx, uint64_t rcx, uint64_t r8, uint64_t r9,
                 double xmm0, double xmm1, double thunk, double stack_pointer) {
  return gmt::interpose::dispatch(
      std::bit_cast<uint64_t>(thunk),
      {{rdi, rsi, rdx, rcx, r8, r9}, {xmm0, xmm1}, std::bit_cast<const uint64_t*>(stack_pointer)});
}
