gmt_add_layer(gmt_base
  SOURCES
    bus_errors.cpp incarnation.cpp)
target_link_libraries(gmt_base PUBLIC Threads::Threads)

# It is part of our sigaction, which the thread sanitizer calls before instrumented code can run.
set_source_files_properties(bus_errors.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=thread)
