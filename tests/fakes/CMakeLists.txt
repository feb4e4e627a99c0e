# Stand-ins for NVIDIA's libraries, under their real names. README.md says how tests steer them.
add_custom_target(fakes)

function(gmt_add_fake target name)
  add_library(${target} SHARED ${ARGN})
  target_link_libraries(${target} PRIVATE gmt_settings gmt_cuda_headers Threads::Threads)
  # As in the real libraries, a preload cannot come between a library and its own functions.
  target_link_options(${target} PRIVATE LINKER:-Bsymbolic-functions LINKER:-z,defs)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name}
    CXX_VISIBILITY_PRESET hidden
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${GMT_TEST_PROGRAM_DIR}/fakes")
  add_dependencies(fakes ${target})
endfunction()

gmt_add_fake(fake_kernel_driver kernel-driver kernel_driver/kernel_driver.cpp)
target_link_libraries(fake_kernel_driver PRIVATE ${CMAKE_DL_LIBS})

gmt_add_fake(fake_disk disk disk.cpp)
gmt_add_fake(fake_clock clock clock.cpp)

gmt_add_fake(fake_cuda cuda
  cuda/blocks.cpp cuda/contexts.cpp cuda/devices.cpp cuda/executables.cpp cuda/graphs.cpp cuda/launches.cpp
  cuda/lookup.cpp cuda/memory.cpp cuda/modules.cpp cuda/pools.cpp cuda/signatures.cpp cuda/streams.cpp
  cuda/virtual_memory.cpp cuda/work.cpp)
target_link_libraries(fake_cuda PRIVATE fake_kernel_driver)
set_target_properties(fake_cuda PROPERTIES VERSION 580.178.04 SOVERSION 1)

gmt_add_fake(fake_cupti cupti cupti.cpp)
target_link_libraries(fake_cupti PRIVATE fake_cuda)
set_target_properties(fake_cupti PROPERTIES SOVERSION 13)

gmt_add_fake(fake_nvml nvidia-ml nvml.cpp)
target_link_libraries(fake_nvml PRIVATE fake_kernel_driver)
set_target_properties(fake_nvml PROPERTIES SOVERSION 1)
