# All that is specific to the processor. It uses nothing of ours, so the tracer can use its headers. Its two sources
# are part of the library.
gmt_add_layer(gmt_arch)

# g++ clears a record with `rep stos`, which takes longer to start than the rest of recording an event.
target_compile_options(gmt_arch INTERFACE "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-mstringop-strategy=libcall>")
