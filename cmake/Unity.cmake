# Most of a source file's compile time goes to the standard library's templates. A unity build instantiates them
# once for several files, and the precompiled header parses them once for the target.

# More source than this in one translation unit can take over 30 s to compile.
set(max_unity_bytes 100000)

# Compiles the sources of `target` in a few units of equal size. A file-local name must therefore be unique within its
# namespace.
function(enable_unity_build target)
  get_target_property(all_sources ${target} SOURCES)
  set(sources "")
  set(total_bytes 0)
  foreach(source IN LISTS all_sources)
    get_source_file_property(is_standalone ${source} SKIP_UNITY_BUILD_INCLUSION)
    if(NOT is_standalone)
      file(SIZE ${source} source_bytes)
      list(APPEND sources ${source})
      math(EXPR total_bytes "${total_bytes} + ${source_bytes}")
    endif()
  endforeach()

  set(offset 0)
  foreach(source IN LISTS sources)
    math(EXPR unit_index "${offset} * (${total_bytes} / ${max_unity_bytes} + 1) / ${total_bytes}")
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${target}_${unit_index})
    file(SIZE ${source} source_bytes)
    math(EXPR offset "${offset} + ${source_bytes}")
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP UNITY_BUILD_RELOCATABLE ON)
endfunction()

set(standard_headers
  <algorithm> <array> <atomic> <cmath> <deque> <format> <functional> <map> <memory> <mutex> <optional> <ranges> <set>
  <span> <string> <thread> <unordered_map> <unordered_set> <variant> <vector>)
