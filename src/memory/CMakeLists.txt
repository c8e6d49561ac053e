add_layer(USES cliffless_jit cliffless_streams)
