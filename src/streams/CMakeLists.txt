add_layer(USES cliffless_devices)
