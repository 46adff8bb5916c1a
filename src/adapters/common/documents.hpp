#pragma once

#include <memory>
#include <optional>
#include <string>

#include "adapters/common/line_reader.hpp"

// Files that contain one JSON value and that the client rewrites on every change.
namespace tl::adapters {

/// Returns a reader that passes the entire file to `parser` as one record on every pass.
std::unique_ptr<SourceReader> make_document_reader(std::string path, std::unique_ptr<RecordParser> parser);

/// Reads a file that holds metadata for a transcript. Returns an empty string if `path` is absent or not a
/// regular file; any other failure throws `Error`.
std::string read_companion_file(const std::string& path);

/// Parses a client's JSON settings file, allowing `//` and `/* */` comments. Returns a missing value if the
/// file is absent or malformed; any other failure throws `Error`.
json::Value read_client_settings(const std::string& path, json::Parser& parser);

/// Returns the status of `path`, with the later of its own mtime and that of `companion_path`.
std::optional<FileStatus> get_combined_status(const std::string& path, const std::string& companion_path);

}  // namespace tl::adapters
