gmt_add_layer(gmt_export USES gmt_load gmt_summary
  SOURCES
    csv.cpp csv_cells.cpp folded.cpp formats.cpp perfetto.cpp)
