gmt_add_layer(gmt_json USES gmt_text
  SOURCES
    filler.cpp read.cpp schema.cpp tokens.cpp write.cpp)
target_link_libraries(gmt_json PRIVATE nlohmann_json::nlohmann_json)
