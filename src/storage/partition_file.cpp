#include "storage/partition_file.hpp"

#include <algorithm>

#include "base/json.hpp"

namespace tl::storage {
namespace {

bool is_complete_row(std::string_view line) { return json::Parser().parse(line).is_object(); }

}  // namespace

std::optional<PartitionFile> PartitionFile::open_if_present(const std::string& path) {
  return File::open_if_present(path).transform([](File&& file) { return PartitionFile(std::move(file)); });
}

PartitionVersion PartitionFile::get_version() const {
  return PartitionVersion::from_status(file_.get_status());
}

std::string PartitionFile::read_line_at(std::uint64_t offset) const {
  for (std::size_t size = 4 << 10;; size *= 8) {
    std::string bytes = read_at(offset, size);
    const std::size_t newline = bytes.find('\n');
    if (newline != std::string::npos || bytes.size() < size) return std::move(bytes).substr(0, newline);
  }
}

std::uint64_t PartitionFile::for_each_line(const LineVisitor& visit, std::uint64_t begin_offset,
                                           std::uint64_t end_offset) const {
  return tl::for_each_line(file_, visit, begin_offset, end_offset);
}

std::uint64_t PartitionFile::for_each_row(const LineVisitor& visit, std::uint64_t begin_offset,
                                          std::uint64_t end_offset) const {
  end_offset = std::min(end_offset, get_size());
  const std::uint64_t line_end = for_each_line(visit, begin_offset, end_offset);
  if (line_end >= end_offset) return line_end;
  const std::string line = read_at(line_end, end_offset - line_end);
  if (!is_complete_row(line)) return line_end;
  visit(line, line_end);
  return line_end + line.size() + 1;
}

std::uint64_t PartitionFile::find_last_line_end(std::uint64_t end_offset) const {
  constexpr std::uint64_t kMaxStepBytes = 1 << 20;
  for (std::uint64_t step = 256; end_offset > 0; step = std::min(step * 16, kMaxStepBytes)) {
    const std::uint64_t offset = end_offset - std::min(end_offset, step);
    const std::size_t newline = read_at(offset, end_offset - offset).rfind('\n');
    if (newline != std::string::npos) return offset + newline + 1;
    end_offset = offset;
  }
  return 0;
}

bool PartitionFile::has_torn_row(std::uint64_t size) const {
  const std::uint64_t line_end = find_last_line_end(size);
  return line_end < size && !is_complete_row(read_at(line_end, size - line_end));
}

bool repair_last_row(Disk& disk, const std::string& path) {
  const auto file = PartitionFile::open_if_present(path);
  if (!file) return false;
  const std::uint64_t size = file->get_size();
  const std::uint64_t line_end = file->find_last_line_end(size);
  if (line_end == size) return false;
  if (file->has_torn_row(size)) {
    disk.truncate(path, line_end);
  } else {
    disk.append(path, "\n");
  }
  return true;
}

}  // namespace tl::storage
