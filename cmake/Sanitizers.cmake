# -DTL_SANITIZE=address or thread instruments every target. `address` includes UBSan and, so that the fuzzer can
# share its objects, libFuzzer's coverage counters. Both need clang.
set(TL_SANITIZE "" CACHE STRING "address, thread or nothing")

if(TL_SANITIZE STREQUAL "address")
  set(sanitizers -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all)
elseif(TL_SANITIZE STREQUAL "thread")
  set(sanitizers -fsanitize=thread)
elseif(TL_SANITIZE)
  message(FATAL_ERROR "TL_SANITIZE must be address or thread, not ${TL_SANITIZE}")
endif()

if(TL_SANITIZE)
  add_compile_options(${sanitizers} -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
  add_link_options(${sanitizers})
endif()

# The options are compiled in, since the tests run programs with an empty environment. Reports go to
# report.PID in the build directory.
if(TL_SANITIZE)
  find_program(SYMBOLIZER NAMES llvm-symbolizer-22 llvm-symbolizer addr2line REQUIRED)
  file(CONFIGURE OUTPUT generated/sanitizer_options.cpp @ONLY CONTENT [[
#define OPTIONS "log_path='@PROJECT_BINARY_DIR@/report':external_symbolizer_path='@SYMBOLIZER@'"
extern "C" const char* __asan_default_options() { return OPTIONS ":handle_abort=1:quarantine_size_mb=16"; }
extern "C" const char* __ubsan_default_options() { return OPTIONS ":print_stacktrace=1"; }
extern "C" const char* __tsan_default_options() { return OPTIONS; }
]])
  add_library(sanitizer-options OBJECT ${PROJECT_BINARY_DIR}/generated/sanitizer_options.cpp)
  link_libraries(sanitizer-options)
endif()
