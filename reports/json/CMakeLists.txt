gmt_add_layer(gmt_json USES gmt_text
  SOURCES
    filler.cpp read.cpp schema.cpp tokens.cpp write.cpp)
target_link_libraries(gmt_json PRIVATE nlohmann_json::nlohmann_json)

# By itself, the parser is small enough for the compiler to inline its work on each character.
set_source_files_properties(tokens.cpp PROPERTIES COMPILE_OPTIONS -O3)
