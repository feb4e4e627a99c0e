gmt_add_layer(gmt_export USES gmt_load gmt_summary
  SOURCES
    csv.cpp folded.cpp perfetto.cpp)
