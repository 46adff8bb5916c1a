#include "base/sqlite/library.hpp"

#include <dlfcn.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace tl::sqlite {
namespace {

#ifdef __APPLE__
constexpr const char* kLibraryName = "libsqlite3.dylib";
#else
constexpr const char* kLibraryName = "libsqlite3.so.0";
#endif

void* require_loaded(void* address) {
  if (address == nullptr) throw Error(concat({"cannot load SQLite: ", ::dlerror()}));
  return address;
}

// Converts to the function pointer type of the member that it initializes.
struct Symbol {
  void* address;

  template <class Function>
  operator Function*() const {
    return reinterpret_cast<Function*>(address);
  }
};

Library load_library() {
  void* const handle = require_loaded(::dlopen(kLibraryName, RTLD_NOW | RTLD_LOCAL));
  const auto find_symbol = [&](std::string_view name) {
    return Symbol{require_loaded(::dlsym(handle, concat({"sqlite3_", name}).c_str()))};
  };
  return {.open_v2 = find_symbol("open_v2"),
          .close_v2 = find_symbol("close_v2"),
          .db_config = find_symbol("db_config"),
          .busy_timeout = find_symbol("busy_timeout"),
          .extended_errcode = find_symbol("extended_errcode"),
          .errmsg = find_symbol("errmsg"),
          .exec = find_symbol("exec"),
          .prepare_v2 = find_symbol("prepare_v2"),
          .bind_int64 = find_symbol("bind_int64"),
          .bind_text = find_symbol("bind_text"),
          .step = find_symbol("step"),
          .reset = find_symbol("reset"),
          .finalize = find_symbol("finalize"),
          .column_type = find_symbol("column_type"),
          .column_int64 = find_symbol("column_int64"),
          .column_double = find_symbol("column_double"),
          .column_blob = find_symbol("column_blob"),
          .column_bytes = find_symbol("column_bytes")};
}

}  // namespace

const Library& get_library() {
  static const Library library = load_library();
  return library;
}

}  // namespace tl::sqlite
