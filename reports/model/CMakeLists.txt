gmt_add_layer(gmt_model USES gmt_recording)
