gmt_add_layer(gmt_rules USES gmt_text
  SOURCES
    rules.cpp)
