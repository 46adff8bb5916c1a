#include "storage/record_log.hpp"

#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "storage/partition_file.hpp"

namespace tl::storage {
namespace {

constexpr Millis kRecordLockTimeout = 30 * kSecond;

}  // namespace

FileLock RecordLog::acquire_lock() const {
  FileLock lock(layout_, name_);
  if (!lock.acquire(kRecordLockTimeout))
    throw BusyError(tl::format("timed out after {} s waiting for lock {}", kRecordLockTimeout / kSecond,
                               layout_.get_path("locks/" + name_)));
  return lock;
}

void RecordLog::append(Disk& disk, const std::function<std::string()>& build_lines) const {
  const std::string path = layout_.get_path(concat({name_, "/", name_, ".ndjson"}));
  const FileLock lock = acquire_lock();
  repair_last_row(disk, path);
  const std::string lines = build_lines();
  if (lines.empty()) return;
  const std::uint64_t previous_size = disk.append(path, lines);
  try {
    disk.sync({&path, 1});
  } catch (const IoError&) {
    // The unsynced lines may later read as zero bytes, which would corrupt the next record.
    disk.truncate(path, previous_size);
    throw;
  }
}

void RecordLog::for_each_record(const Visitor& visit) const {
  json::Parser parser;
  for (const FileEntry& file : stat_files(layout_.get_path(name_), ".ndjson")) {
    const std::string content = read_file(file.path);
    std::uint64_t line_number = 1;
    for (std::string_view remaining = content; !remaining.empty(); ++line_number) {
      if (const std::string_view line = take_line(remaining); !trim(line).empty())
        visit(parser.parse(line), file.path, line_number);
    }
  }
}

}  // namespace tl::storage
