#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mask/masker.hpp"
#include "model/event.hpp"
#include "model/row_writer.hpp"

namespace tl::storage {

/// The lines that a batch of events adds to partitions and to the projection (storage/projection.hpp).
class RowBuffer {
 public:
  /// Consecutive rows with the same date and session. `end` and `projected_end` are offsets into
  /// `get_lines()` and `get_projected_lines()`.
  struct RowRange {
    std::string date;
    std::string session;
    bool is_subagent = false;              ///< Whether the first row belongs to a sub-agent.
    std::optional<Millis> subagent_start;  ///< The first row's time, if that row starts a sub-agent.
    std::size_t end = 0;
    std::size_t projected_end = 0;
  };

  /// Appends the projected form of `row`, whose partition line is `line`, and a newline to `out`.
  /// Thread-safe.
  using Projector = void (*)(std::string& out, std::string_view runtime, std::string_view iso_time,
                             const model::MaskedRow& row, std::string_view line);

  /// Removes all rows and retains the allocated capacity. `projector` may be null.
  void reset(std::string_view runtime, Projector projector);
  void add(const model::MaskedRow& row);

  [[nodiscard]] std::string_view get_runtime() const { return runtime_; }
  [[nodiscard]] std::string_view get_lines() const { return lines_; }
  [[nodiscard]] std::string_view get_projected_lines() const { return projected_lines_; }
  [[nodiscard]] const std::vector<RowRange>& get_ranges() const { return ranges_; }

 private:
  std::string_view runtime_;
  Projector projector_ = nullptr;
  std::string lines_;
  std::string projected_lines_;
  std::string formatted_time_;
  std::vector<RowRange> ranges_;
};

}  // namespace tl::storage
