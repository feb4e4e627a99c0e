add_executable(report_fuzzer mutator.cpp report_fuzzer.cpp)
target_link_libraries(report_fuzzer PRIVATE gmt_export gmt_render)

file(GLOB recordings CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/tests/data/*.gmt")
add_test(NAME fuzz_recordings COMMAND report_fuzzer 1 3000 ${recordings})
add_test(NAME fuzz_json COMMAND report_fuzzer 1 3000 "${PROJECT_SOURCE_DIR}/tests/data/local-memory-40k.json")
set_tests_properties(fuzz_recordings fuzz_json PROPERTIES LABELS fuzz RESOURCE_LOCK mutated-input)
