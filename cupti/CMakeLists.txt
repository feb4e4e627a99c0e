gmt_add_layer(gmt_cupti USES gmt_tracer
  SOURCES
    activities.cpp library.cpp timer.cpp timing.cpp)
