// A signal handler that calls exit may have interrupted malloc with its lock held. Then our exit must not
// allocate.
#pragma once

namespace gmt::tracer {

// Before the program can exit. It allocates.
void find_allocator();

// Whether this thread is in a signal handler that may have interrupted the allocator. In doubt it says yes.
// Takes no lock but the loader's, and allocates nothing.
bool may_have_interrupted_allocator();

}  // namespace gmt::tracer
