#include "storage/row_buffer.hpp"

#include "model/stored_row.hpp"

namespace tl::storage {
void RowBuffer::reset(std::string_view runtime, Projector projector) {
  runtime_ = runtime;
  projector_ = projector;
  lines_.clear();
  projected_lines_.clear();
  ranges_.clear();
}

void RowBuffer::add(const model::MaskedRow& row) {
  formatted_time_.clear();
  append_iso_time(formatted_time_, row.time);
  const std::size_t start = lines_.size();
  model::append_row(lines_, runtime_, formatted_time_, row);
  if (projector_ != nullptr && model::is_conversation(runtime_, row.session.get_view()))
    projector_(projected_lines_, runtime_, formatted_time_, row, std::string_view(lines_).substr(start));
  lines_ += '\n';

  const std::string_view date = std::string_view(formatted_time_).substr(0, formatted_time_.find('T'));
  if (ranges_.empty() || ranges_.back().date != date || ranges_.back().session != row.session.get_view()) {
    ranges_.push_back({std::string(date), std::string(row.session.get_view()), row.is_subagent,
                       row.is_subagent && row.seq == 0 ? std::optional(row.time) : std::nullopt});
  }
  ranges_.back().end = lines_.size();
  ranges_.back().projected_end = projected_lines_.size();
}

}  // namespace tl::storage
