add_layer(USES cliffless_support Threads::Threads ${CMAKE_DL_LIBS})
