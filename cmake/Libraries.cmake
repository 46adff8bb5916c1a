# Each directory of src/ is one library. A library sees its own headers and those of the libraries that it links, so
# an include against the order does not compile.

# add_project_library(NAME [LIGHTLY_OPTIMIZED] LINKS library...)
#
# LIGHTLY_OPTIMIZED is for code that spends its time in other libraries, in DuckDB or in the kernel. With -Og it
# compiles in half the time.
function(add_project_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg LIGHTLY_OPTIMIZED "" LINKS)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/src/${name}/.*/module/") # Loaded on demand.
  add_library(${name} OBJECT ${sources})
  target_link_libraries(${name} PUBLIC ${arg_LINKS})
  enable_unity_build(${name})

  # The include path has a link to this one directory, since src/ itself would expose all of them.
  set(include_directory ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${include_directory})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/src/${name} ${include_directory}/${name} SYMBOLIC)
  target_include_directories(${name} PUBLIC ${include_directory})

  set(group optimized_libraries)
  if(arg_LIGHTLY_OPTIMIZED)
    set(group lightly_optimized_libraries)
    if(CMAKE_CXX_FLAGS_RELEASE MATCHES "-O[23]")
      target_compile_options(${name} PRIVATE -Og)
    endif()
  endif()
  # Libraries with the same options share the precompiled header of the first.
  if(${group})
    list(GET ${group} 0 first_library)
    target_precompile_headers(${name} REUSE_FROM ${first_library})
  else()
    target_precompile_headers(${name} PRIVATE ${standard_headers})
  endif()
  set(${group} ${${group}} ${name} PARENT_SCOPE)
endfunction()
