gmt_add_layer(gmt_summary USES gmt_findings
  SOURCES
    category_totals.cpp holders.cpp)
