// glibc's allocator, for a preload that stands before it and so cannot use dlsym, which allocates.
#pragma once

#include <cstddef>

extern "C" {
void* libc_malloc(size_t bytes) __asm__("__libc_malloc");
void* libc_calloc(size_t count, size_t bytes) __asm__("__libc_calloc");
void* libc_realloc(void* block, size_t bytes) __asm__("__libc_realloc");
void libc_free(void* block) __asm__("__libc_free");
}
