add_layer(EXCEPT "^(checks|cliffs|smooth)" USES cliffless)
target_compile_definitions(cliffless_selftest PRIVATE CLIFFLESS_VERSION="${PROJECT_VERSION}")

add_sycl_object(cliffless_selftest checks checks.cpp -O1)
add_sycl_object(cliffless_selftest cliffs cliffs.cpp -O1)
add_sycl_object(cliffless_selftest smooth smooth.cpp -O2)
add_sycl_object(cliffless_selftest smooth_unoptimized smooth.cpp -O0 -g -DUNOPTIMIZED)
