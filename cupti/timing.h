// Times launches, copies and memsets with CUPTI's activity records. The subscriber slot is left free, since
// taking it blinds the profilers that need it.
#pragma once

#include <string_view>

#include "tracer/session.h"

namespace gmt::cupti {

// Whether this thread is loading CUPTI into the process.
[[gnu::tls_model("initial-exec")]] constinit inline thread_local bool is_loading = false;

// After the driver is initialised. Only the first call does anything. Records whether there is timing.
void start_timing(tracer::Session& session);

// After the program has destroyed a context, as it may do many times.
void expect_more_contexts();

// Collects what CUPTI still holds and ends our thread. For the exit.
void stop_timing();

// CUPTI serves one client, and the program comes first. Call this before the program's own use of it goes on.
// `their_entry` is the function that it is calling, and `caller` the file that it calls from.
void yield_timing(const void* their_entry, std::string_view caller);

}  // namespace gmt::cupti
