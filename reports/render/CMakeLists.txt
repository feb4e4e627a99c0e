gmt_add_layer(gmt_render USES gmt_audit gmt_cases gmt_jobs
  SOURCES
    audit_document.cpp detail_tables.cpp diff_document.cpp job_document.cpp markdown.cpp report_document.cpp
    repro_document.cpp terminal.cpp
    html/audit_page.cpp html/axis.cpp html/charts.cpp html/diff_page.cpp html/distribution.cpp html/flame_graph.cpp
    html/memory_chart.cpp html/page.cpp html/report_page.cpp html/repro_page.cpp)

# A page is one file, so its style and script are compiled in.
file(READ html/page.css style)
file(READ html/page.js script)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS html/page.css html/page.js)
configure_file(html/assets.inc.in "${PROJECT_BINARY_DIR}/generated/reports/render/html/assets.inc" @ONLY)
target_include_directories(gmt_render PRIVATE "${PROJECT_BINARY_DIR}/generated")
