gmt_add_layer(gmt_base
  SOURCES
    bus_errors.cpp incarnation.cpp)
target_link_libraries(gmt_base PUBLIC Threads::Threads)
