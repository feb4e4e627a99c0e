gmt_add_layer(gmt_summary USES gmt_audit
  SOURCES
    audit_facts.cpp category_totals.cpp changes.cpp holders.cpp process_facts.cpp)
