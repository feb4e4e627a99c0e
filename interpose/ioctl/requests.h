// The layouts of the kernel driver's requests that allocate and free, from NVIDIA's open kernel modules
// (nvos.h and nv_escape.h), for the series from 535 on. A request of any other size is not read, and the
// device then fails its test of trust and is polled.
#pragma once

#include "tracer/call_scope.h"

namespace gmt::interpose {

bool is_memory_request(unsigned long request);

// For such a request, after the kernel has answered it.
void read_request(tracer::CallScope& call, unsigned long request, const void* argument);

}  // namespace gmt::interpose
