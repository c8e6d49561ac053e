add_layer(EXCEPT peak_rates USES cliffless)
add_sycl_object(cliffless_explain peak_rates peak_rates.cpp)
link_llvm(cliffless_explain Support)
# Nearly all of its time is spent in the runtime, and it builds much faster like this.
target_compile_options(cliffless_explain PRIVATE -O0)
