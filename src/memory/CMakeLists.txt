add_layer(USES cliffless_jit)
