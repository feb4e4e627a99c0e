# The driver's entry points, from the list that CUPTI keeps of them. The 32-bit-era cu64 names and those for
# Windows are in no Linux driver. Export tables pass untouched, because what they hold has no names.
file(STRINGS "${CUPTI_INCLUDE_DIR}/cupti_driver_cbid.h" names REGEX "CUPTI_DRIVER_TRACE_CBID_cu[A-Z]")
list(TRANSFORM names REPLACE ".*CUPTI_DRIVER_TRACE_CBID_([A-Za-z0-9_]+).*" "\\1")
list(FILTER names EXCLUDE REGEX "D3D|WGL|^cuGetExportTable")
# And those of CUPTI's own functions by which a program shows that it has a profiler.
set(cupti_functions "${PROJECT_SOURCE_DIR}/cupti/program_use.cpp")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${cupti_functions}")
file(STRINGS "${cupti_functions}" rows REGEX "^ *{\"cupti")
list(TRANSFORM rows REPLACE ".*\"(.+)\".*" "\\1")
list(APPEND names ${rows})
# These have hooks and are newer than CUDA 12.0. A program can link them, whatever headers built the library.
foreach(name cuMemDiscardAndPrefetchBatchAsync cuMemPrefetchAsync_v2 cuMemPrefetchBatchAsync
             cuStreamBeginCaptureToGraph cuStreamBeginRecaptureToGraph)
  list(APPEND names ${name} ${name}_ptsz)
endforeach()
list(APPEND names cuCtxCreate_v4 cuCtxSynchronize_v2 cuFuncLoad cuGreenCtxCreate cuGreenCtxDestroy
                  cuGreenCtxStreamCreate cuMemGetDefaultMemPool cuMemGetMemPool)
list(REMOVE_DUPLICATES names)
list(TRANSFORM names REPLACE ".+" "GMT_EXPORT(\\0)")
list(JOIN names "\n" exports)
file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/generated/interpose/arch/x86_64/exports.inc" CONTENT "${exports}\n")

gmt_add_layer(gpumemtrace_library TYPE SHARED USES gmt_cupti
  SOURCES
    arch/x86_64/enter.cpp arch/x86_64/thunks.S
    lifetime.cpp
    allocators/c_interface.cpp allocators/next_definition.cpp allocators/pytorch.cpp allocators/xla.cpp
    allocators/function_tables.cpp allocators/ggml.cpp allocators/kokkos.cpp allocators/pytorch_cap.cpp
    allocators/pytorch_requests.cpp
    driver/context_hooks.cpp driver/dispatch.cpp driver/dlsym.cpp driver/entry_points.cpp driver/graph_hooks.cpp
    driver/hooks.cpp driver/launch_hooks.cpp driver/memory_hooks.cpp driver/module_hooks.cpp
    driver/sharing_hooks.cpp driver/wait_hooks.cpp
    ioctl/ioctl.cpp ioctl/requests.cpp
    libc/dlclose.cpp libc/exit_handlers.cpp libc/getenv.cpp libc/signals.cpp libc/sudden_exits.cpp
    nvtx/nvtx.cpp)
target_include_directories(gpumemtrace_library PRIVATE "${PROJECT_BINARY_DIR}/generated")
target_link_libraries(gpumemtrace_library PRIVATE gmt_self_contained)
target_link_options(gpumemtrace_library PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map" LINKER:-z,defs LINKER:-z,nodelete LINKER:-z,now)
set_target_properties(gpumemtrace_library PROPERTIES
  OUTPUT_NAME gpumemtrace
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib"
  LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
# A sanitizer looks up its own functions through our dlsym, and sets its handlers, before instrumented code can run.
set_source_files_properties(driver/dlsym.cpp libc/exit_handlers.cpp libc/signals.cpp libc/sudden_exits.cpp
  PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
install(TARGETS gpumemtrace_library LIBRARY DESTINATION lib)
