#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.hpp"

namespace tl::sql {

/// Converts DuckDB's JSON `value` to standard JSON: NaN and infinities become null.
std::string to_strict_json(std::string_view value);
/// Converts DuckDB's `lines`, one JSON object each, to a standard JSON array.
std::string to_json_array(std::string_view lines);
/// Serializes `rows` as a JSON array in the layout of `to_json_array`.
std::string serialize_rows(std::span<const json::Value> rows);

/// A query result as JSON objects. Numbers are JSON numbers; timestamps are UTC, as `2026-03-01 23:58:00.25`.
class ResultSet {
 public:
  /// `json` is an array of objects.
  explicit ResultSet(std::string json);

  [[nodiscard]] const std::string& get_json() const { return json_; }
  [[nodiscard]] std::span<const json::Value> get_rows() const { return rows_; }
  [[nodiscard]] auto begin() const { return rows_.begin(); }
  [[nodiscard]] auto end() const { return rows_.end(); }
  [[nodiscard]] std::size_t size() const { return rows_.size(); }
  [[nodiscard]] bool empty() const { return rows_.empty(); }
  /// Returns a missing value if the result is empty.
  [[nodiscard]] json::Value front() const { return empty() ? json::Value() : rows_.front(); }

 private:
  std::string json_;
  json::Parser parser_;
  std::vector<json::Value> rows_;
};

}  // namespace tl::sql
