gmt_add_layer(gmt_jobs USES gmt_summary
  SOURCES
    grouping.cpp jobs.cpp selection.cpp spread.cpp)
