add_library(cliffless_record STATIC file.cpp recorder.cpp)
target_link_libraries(cliffless_record PUBLIC Threads::Threads)
