gmt_add_layer(gmt_base
  SOURCES
    incarnation.cpp)
