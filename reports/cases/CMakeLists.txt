gmt_add_layer(gmt_cases USES gmt_text
  SOURCES
    block_size.cpp comparison.cpp large_extent.cpp local_memory.cpp managed_memory.cpp measurements.cpp
    reproduction.cpp shared_reads.cpp units.cpp)
