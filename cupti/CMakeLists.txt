gmt_add_layer(gmt_cupti USES gmt_tracer
  SOURCES
    activities.cpp chosen_fields.cpp clock_map.cpp counters.cpp driver_gate.cpp library.cpp pm_sampler.cpp
    program_use.cpp safe_detach.cpp schedule.cpp timer.cpp timing.cpp)
