# All that is specific to the processor. It uses nothing of ours, so the tracer can use its headers. Its two sources
# are part of the library.
gmt_add_layer(gmt_arch)
