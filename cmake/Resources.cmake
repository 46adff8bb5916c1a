# Compiles the files of sql/ and data/, and the built page, into the program; base/resource.hpp reads them.
file(GLOB_RECURSE resource_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} sql/* data/*)

set(arrays "")
set(entries "")
foreach(name IN LISTS resource_files page_files)
  set(directory ${PROJECT_SOURCE_DIR})
  if(name IN_LIST page_files)
    set(directory ${PROJECT_BINARY_DIR})
  endif()
  string(MAKE_C_IDENTIFIER ${name} symbol)
  string(APPEND arrays "const unsigned char ${symbol}[] = {\n#embed \"${directory}/${name}\"\n};\n")
  string(APPEND entries "  if (name == \"${name}\") return std::string_view(reinterpret_cast<const char*>(${symbol}), sizeof ${symbol});\n")
endforeach()

set(resources_source ${PROJECT_BINARY_DIR}/generated/resources.cpp)
file(CONFIGURE OUTPUT ${resources_source} @ONLY CONTENT [[
#include "base/resource.hpp"
namespace {
@arrays@}
std::optional<std::string_view> tl::find_resource(std::string_view name) {
@entries@  return std::nullopt;
}
]])
set_source_files_properties(${resources_source} PROPERTIES COMPILE_OPTIONS -w OBJECT_DEPENDS "${page_outputs}")
