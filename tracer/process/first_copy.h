// A process can have the library twice, as when a job script preloads one installation and `gpumemtrace run`
// another. The copy that comes first in the loader's order traces, and the others only forward.
#pragma once

namespace gmt::tracer {

// An address in that copy.
const void* first_copy();

}  // namespace gmt::tracer
