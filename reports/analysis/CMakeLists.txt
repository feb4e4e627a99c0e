gmt_add_layer(gmt_analysis USES gmt_frameworks gmt_reading gmt_symbols
  SOURCES
    allocator_frames.cpp call_sites.cpp caller_tree.cpp event_feed.cpp file_names.cpp losses.cpp native_frames.cpp
    pool_callers.cpp process_report.cpp running.cpp
    memory/buffer_lines.cpp memory/devices.cpp memory/ledger_lines.cpp memory/managed.cpp memory/reclaims.cpp
    memory/shares.cpp
    tensors/allocators.cpp tensors/cache_blocks.cpp tensors/sub_allocators.cpp tensors/roles.cpp tensors/segments.cpp
    tensors/module_paths.cpp tensors/tensor_holders.cpp tensors/tensor_lines.cpp tensors/tensors_at.cpp
    work/kernels.cpp work/launch_limits.cpp work/occupancy.cpp work/timing_gaps.cpp work/waits.cpp)
target_link_libraries(gmt_analysis PRIVATE gmt_cuda_headers)
