// The starts of mangled names in libc10_cuda. A function's is "_Z", one of these, and its own.
#pragma once

#define GMT_NAMESPACE "N3c104cuda20CUDACachingAllocator"
#define GMT_NATIVE GMT_NAMESPACE "6Native22NativeCachingAllocator"
