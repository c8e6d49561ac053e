add_layer(USES cliffless_os)
