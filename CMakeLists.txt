cmake_minimum_required(VERSION 4.4)
project(transcript-lake VERSION 1.1.0 LANGUAGES CXX)

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "GCC 16 or later is needed, and this is ${CMAKE_CXX_COMPILER_VERSION}")
endif()

set(CMAKE_CXX_STANDARD 26)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)

include(cmake/Sanitizers.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Page.cmake)
include(cmake/Resources.cmake)
include(cmake/Unity.cmake)
include(cmake/Libraries.cmake)

# These configure a large header with macros, or include themselves.
set_source_files_properties(src/base/json.cpp src/mask/scan.cpp src/config/settings/parse.cpp
  src/frontends/http/server.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_project_library(base LINKS dependencies)
add_project_library(mask LINKS base)
add_project_library(model LINKS mask)
add_project_library(config LIGHTLY_OPTIMIZED LINKS mask)
add_project_library(adapters LINKS model config)
add_project_library(storage LINKS model)
add_project_library(integrations LINKS adapters storage)
add_project_library(ingest LINKS integrations)
add_project_library(query LINKS ingest)
add_project_library(render LINKS query)
add_project_library(operations LIGHTLY_OPTIMIZED LINKS query)
add_project_library(frontends LIGHTLY_OPTIMIZED LINKS render operations)
target_compile_definitions(operations PUBLIC TL_VERSION="${PROJECT_VERSION}")

add_library(resources OBJECT ${resources_source})
target_link_libraries(resources PRIVATE base)
add_dependencies(resources page)

# Everything but `main`. Optimized objects come first, since the linker keeps the first copy of a template.
add_library(core INTERFACE)
foreach(library IN LISTS optimized_libraries lightly_optimized_libraries ITEMS resources)
  target_link_libraries(core INTERFACE "$<FILTER:$<TARGET_OBJECTS:${library}>,INCLUDE,[.]o$>") # Not the precompiled header.
  add_dependencies(core ${library})
endforeach()
target_link_libraries(core INTERFACE frontends)

add_executable(transcript-lake src/main.cpp)
target_link_libraries(transcript-lake PRIVATE core)

find_package(re2 CONFIG REQUIRED)
add_library(regex MODULE src/base/regex/module/re2_engine.cpp)
target_include_directories(regex PRIVATE src)
target_link_libraries(regex PRIVATE re2::re2)
set_target_properties(regex PROPERTIES PREFIX "" SUFFIX .so
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/transcript-lake)
add_dependencies(transcript-lake regex)

# The program looks for its own copy of DuckDB here when there is none on PATH.
find_program(DUCKDB_PROGRAM duckdb)
if(DUCKDB_PROGRAM)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lib/transcript-lake)
  file(CREATE_LINK ${DUCKDB_PROGRAM} ${PROJECT_BINARY_DIR}/lib/transcript-lake/duckdb SYMBOLIC)
  # It reaches s3:// through the httpfs extension, which conda-forge keeps in the same prefix.
  cmake_path(GET DUCKDB_PROGRAM PARENT_PATH duckdb_bin)
  file(GLOB httpfs_directories ${duckdb_bin}/../duckdb/extensions/v1.5.1/*)
  find_file(DUCKDB_HTTPFS httpfs.duckdb_extension NO_DEFAULT_PATH PATHS ${httpfs_directories})
  if(DUCKDB_HTTPFS)
    file(CREATE_LINK ${DUCKDB_HTTPFS} ${PROJECT_BINARY_DIR}/lib/transcript-lake/httpfs.duckdb_extension SYMBOLIC)
  endif()
endif()

include(cmake/Install.cmake)

find_package(GTest)
if(GTest_FOUND)
  # The fuzzer's targets, which the unit tests also run on the inputs that are kept.
  file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.cpp)
  list(FILTER fuzz_sources EXCLUDE REGEX "/main.cpp$")
  find_library(SQLITE_LIBRARY sqlite3 REQUIRED)
  add_library(fuzz-targets STATIC EXCLUDE_FROM_ALL ${fuzz_sources})
  target_include_directories(fuzz-targets PUBLIC fuzz tests)
  target_compile_options(fuzz-targets PRIVATE -O0)
  target_link_libraries(fuzz-targets PUBLIC core ${SQLITE_LIBRARY})
  add_dependencies(fuzz-targets regex)
  enable_unity_build(fuzz-targets)
  add_executable(fuzzer EXCLUDE_FROM_ALL fuzz/main.cpp) # It links only with TL_SANITIZE=address.
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzz-targets)

  file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS tests/*.cpp)
  add_executable(unit-tests EXCLUDE_FROM_ALL ${test_sources})
  target_include_directories(unit-tests PRIVATE tests)
  target_compile_options(unit-tests PRIVATE -O0) # They compile three times faster.
  target_link_libraries(unit-tests PRIVATE fuzz-targets GTest::gtest_main)
  add_dependencies(unit-tests transcript-lake)
  target_precompile_headers(unit-tests PRIVATE ${standard_headers} <gtest/gtest.h>)
endif()
