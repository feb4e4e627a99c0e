// The contract between thunks.S and C++. The assembler includes this too.
#pragma once

// Thunks for the functions that are looked up at run time: several times as many as a driver has.
#define GMT_SPARE_THUNKS 4096
#define GMT_THUNK_BYTES 16

#ifndef __ASSEMBLER__

#include <cstdint>

#pragma GCC visibility push(hidden)
extern "C" {

// The first of the spare thunks. Their numbers follow those of the exported ones.
void gmt_spare_thunks();

// Every thunk jumps here, so no frame of assembly is ever on the stack. The program's own arguments are still
// in their registers. The thunk's number and the caller's stack pointer come as the bits of two more
// floating-point arguments, since no driver function takes over two.
int gmt_dispatch(uint64_t rdi, uint64_t rsi, uint64_t rdx, uint64_t rcx, uint64_t r8, uint64_t r9,
                 double xmm0, double xmm1, double thunk, double stack_pointer);

// Returns the function that dlsym then jumps to with its arguments and return address untouched.
void* gmt_choose_dlsym(void* library, const char* name);
}
#pragma GCC visibility pop

#endif
