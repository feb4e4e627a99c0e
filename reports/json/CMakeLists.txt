gmt_add_layer(gmt_json USES gmt_text
  SOURCES
    json.cpp report_reader.cpp)
target_link_libraries(gmt_json PRIVATE nlohmann_json::nlohmann_json)
