#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "adapters/emitter.hpp"

namespace tl::adapters {

/// Copies of records whose events depend on a later record.
class DeferredRecords {
 public:
  void add_record(json::Value record, const Emitter& out) {
    byte_count_ += records_.emplace_back(out.get_line(), record.serialize()).second.size();
  }

  [[nodiscard]] bool empty() const { return records_.empty(); }
  [[nodiscard]] std::size_t size() const { return records_.size(); }
  [[nodiscard]] std::size_t get_byte_count() const { return byte_count_; }

  /// Calls `visit(record)` for each record in order, with `out` set to its line number, and clears the
  /// buffer.
  template <class Visitor>
  void replay(Emitter& out, Visitor visit) {
    if (records_.empty()) return;
    const std::uint64_t current_line = out.get_line();
    json::Parser parser;
    byte_count_ = 0;
    for (const auto& [line, text] : std::exchange(records_, {})) {
      out.begin_record(line);
      visit(parser.parse(text));
    }
    out.begin_record(current_line);
  }

 private:
  std::vector<std::pair<std::uint64_t, std::string>> records_;
  std::size_t byte_count_ = 0;
};

}  // namespace tl::adapters
