#pragma once

#include <cstdlib>
#include <string>
#include <string_view>

#include "base/disk.hpp"
#include "base/error.hpp"
#include "base/path.hpp"
#include "base/process.hpp"
#include "base/text.hpp"

namespace tl::test {

/// A private temporary directory, which the destructor removes.
class TempDirectory {
 public:
  TempDirectory()
      : root_(join_path(get_non_empty(get_env("TMPDIR"), "/tmp"), "transcript-lake-test-XXXXXX")) {
    if (::mkdtemp(root_.data()) == nullptr) throw Error("cannot create temporary directory " + root_);
  }
  TempDirectory(const TempDirectory&) = delete;
  TempDirectory& operator=(const TempDirectory&) = delete;
  ~TempDirectory() { Disk::get_default().remove(root_); }

  [[nodiscard]] const std::string& get_root() const { return root_; }
  [[nodiscard]] std::string get_path(std::string_view relative_path) const {
    return join_path(root_, relative_path);
  }

  /// `write_file` and `append_to_file` return the file's full path.
  std::string write_file(std::string_view relative_path, std::string_view bytes) {
    write_atomically(Disk::get_default(), get_path(relative_path), bytes, Durability::lazy);
    return get_path(relative_path);
  }
  std::string append_to_file(std::string_view relative_path, std::string_view bytes) {
    Disk::get_default().append(get_path(relative_path), bytes);
    return get_path(relative_path);
  }

 private:
  std::string root_;
};

/// Returns the path of a file or directory under tests/data.
inline std::string get_test_data_path(std::string_view relative_path) {
  return join_path(get_env("TL_TEST_DATA"), relative_path);
}

}  // namespace tl::test
