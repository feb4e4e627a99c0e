gmt_add_layer(gmt_replay USES gmt_symbols
  SOURCES
    call_sites.cpp catalog.cpp event_feed.cpp gpu_facts.cpp replay.cpp
    memory/call_order.cpp memory/categories.cpp memory/contexts.cpp memory/failed_calls.cpp memory/ledger.cpp
    memory/ledger_lines.cpp memory/local_pools.cpp memory/managed_memory.cpp memory/memory_replay.cpp
    memory/memory_timeline.cpp memory/piles.cpp memory/polled_memory.cpp memory/pool_churn.cpp memory/reclaims.cpp
    memory/requests.cpp
    work/histogram.cpp work/kernels.cpp work/launch_limits.cpp work/occupancy.cpp work/range_runs.cpp
    work/range_spans.cpp work/timing_gaps.cpp)
target_link_libraries(gmt_replay PRIVATE gmt_cuda_headers)
