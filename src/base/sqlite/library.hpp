#pragma once

#include <sqlite3.h>

namespace tl::sqlite {

/// The functions of libsqlite3 that the program calls. The library is loaded on first use, because linking it
/// and ICU would add a third to the startup time.
struct Library {
  decltype(&sqlite3_open_v2) open_v2;
  decltype(&sqlite3_close_v2) close_v2;
  decltype(&sqlite3_db_config) db_config;
  decltype(&sqlite3_busy_timeout) busy_timeout;
  decltype(&sqlite3_extended_errcode) extended_errcode;
  decltype(&sqlite3_errmsg) errmsg;
  decltype(&sqlite3_exec) exec;
  decltype(&sqlite3_prepare_v2) prepare_v2;
  decltype(&sqlite3_bind_int64) bind_int64;
  decltype(&sqlite3_bind_text) bind_text;
  decltype(&sqlite3_step) step;
  decltype(&sqlite3_reset) reset;
  decltype(&sqlite3_finalize) finalize;
  decltype(&sqlite3_column_type) column_type;
  decltype(&sqlite3_column_int64) column_int64;
  decltype(&sqlite3_column_double) column_double;
  decltype(&sqlite3_column_blob) column_blob;
  decltype(&sqlite3_column_bytes) column_bytes;
};

/// Throws `Error` if the library cannot be loaded.
const Library& get_library();

}  // namespace tl::sqlite
