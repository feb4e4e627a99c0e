gmt_add_layer(gmt_diff USES gmt_findings gmt_rules
  SOURCES
    causes.cpp compare.cpp effects.cpp gate.cpp identity.cpp kernel_changes.cpp memory_changes.cpp pairing.cpp
    time_changes.cpp)
