add_subdirectory(explain)

add_test(NAME tool.bench.results_page
  COMMAND python3 -B ${PROJECT_SOURCE_DIR}/benchmarks/results_page_test.py)
