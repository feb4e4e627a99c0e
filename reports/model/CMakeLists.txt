gmt_add_layer(gmt_model)
