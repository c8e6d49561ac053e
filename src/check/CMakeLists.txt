add_layer(USES cliffless_memory)
