gmt_add_layer(gmt_recording USES gmt_base
  SOURCES
    reader.cpp writer.cpp)
