add_subdirectory(explain)

add_test(NAME tool.bench.results_page
  COMMAND python3 -B ${PROJECT_SOURCE_DIR}/benchmarks/results_page_test.py)

# Runs `cliffless` with one setting, and matches its output followed by "status" and its exit status.
function(add_tool_test name setting argument expected)
  add_test(NAME tool.${name} COMMAND sh -c [["$@"; echo status $?]] sh
    env -u CLIFFLESS_DEVICE ${setting} $<TARGET_FILE:cliffless-tool> ${argument})
  set_tests_properties(tool.${name} PROPERTIES PASS_REGULAR_EXPRESSION "${expected}")
endfunction()

add_tool_test(DevicesMarksTheDefaultAndSaysWhatIsHidden CLIFFLESS_DEVICE=cpu devices
  "^cpu [^\n]* \\(default\\)\n.*note: GPUs are hidden by CLIFFLESS_DEVICE=cpu\nstatus 0")
add_tool_test(DevicesShowsTheNumberOfThreads CLIFFLESS_THREADS=3 devices " 3 threads.*status 0")
add_tool_test(DevicesFailsAndSaysWhyIfThereIsNone "CLIFFLESS_DEVICE=gpu;CUDA_VISIBLE_DEVICES=" devices
  "no device can be used\nnote: [^\n]*NVIDIA driver.*status 1")
add_tool_test(BadSettingIsAnError CLIFFLESS_SIMD=mmx devices "CLIFFLESS_SIMD is \"mmx\".*status 1")
add_tool_test(VersionIsTheProjects "" --version "^cliffless ${PROJECT_VERSION}\nstatus 0")
add_tool_test(HelpListsTheCommands "" --help "^Usage: .*devices.*status 0")
add_tool_test(UnknownCommandIsAnError "" dance "unknown command \"dance\".*Usage: .*status 2")

add_tool_test(CheckPassesOutputAndStatusThrough "" "check;sh;-c;echo hello && exit 7"
  "^hello\ncliffless check: sh was not built with Cliffless.*status 7")
add_tool_test(CheckSaysThatAProgramIsMissing "" "check;./missing" "cannot run ./missing.*status 127")
add_tool_test(CheckNeedsAProgram "" check "check needs a program.*status 2")

add_tool_test(SelftestPassesOnTheCpu CLIFFLESS_DEVICE=cpu "selftest;--no-timing"
  "seed 1\n.*CLIFFLESS_DEVICE=cpu\n.*clamped stencil +ok\n.*all passed\nstatus 0")
add_tool_test(SelftestRejectsABadSeed "" "selftest;--seed;12x"
  "--seed needs a number [^\n]*12x.*status 2")
