#include "ingest/stream/log.hpp"

#include <unistd.h>

#include <utility>

#include "base/disk.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/term/text.hpp"
#include "base/text.hpp"

namespace tl::stream {
namespace {

void append_key_value_pairs(std::string& line, const json::Fields& fields) {
  for (const json::Field& field : fields) {
    if (const auto* members = std::get_if<json::Fields>(&field.content)) {
      append_key_value_pairs(line, *members);
    } else if (const auto* text = std::get_if<std::string>(&field.content)) {
      line += concat({" ", field.name, "=", term::to_single_line(to_valid_utf8(*text))});
    } else {
      json::Writer out;
      line += concat({" ", field.name, "=", json::write_content(out, field.content).get_text()});
    }
  }
}

std::string format_warning(std::string_view message) {
  return concat({"stream: ", term::to_single_line(message), "\n"});
}

}  // namespace

StreamLog::StreamLog(const LakeDirectory& directory, Format format)
    : directory_(directory),
      format_(format),
      stdout_sink_(
          STDOUT_FILENO,
          [this](std::size_t line_count) { return format_record("dropped", {{"lines", line_count}}); }),
      stderr_sink_(STDERR_FILENO, [](std::size_t line_count) {
        return format_warning(tl::format("dropped {} warnings while stderr was not read", line_count));
      }) {}

std::string StreamLog::format_record(std::string_view kind, const json::Fields& fields) const {
  const std::string time = format_iso_time(now());
  if (format_ == Format::json) {
    json::Writer out;
    out.begin_object().add_field("ts", time).add_field("kind", kind);
    return json::write_fields(out, fields).end().take_text() + '\n';
  }
  std::string line = concat({time, " stream ", kind});
  append_key_value_pairs(line, fields);
  return line + '\n';
}

void StreamLog::write_record(std::string_view kind, const json::Fields& fields) {
  stdout_sink_.write_line(format_record(kind, fields));
}

void StreamLog::write_warning(std::string_view message) { stderr_sink_.write_line(format_warning(message)); }

void StreamLog::write_status(std::string_view state, const json::Fields& fields) {
  json::Writer out(2);
  json::write_fields(out.begin_object().add_field("state", state), fields);
  try {
    if (!directory_.is_present()) return;
    write_atomically(Disk::get_default(), directory_.get_layout().get_stream_status_path(),
                     out.add_field("pid", ::getpid()).end().take_text() + '\n', Durability::lazy);
    is_status_write_failing_ = false;
  } catch (const IoError& error) {
    if (!std::exchange(is_status_write_failing_, true))
      write_record("state-error", {{"error", error.what()}});
  }
}

}  // namespace tl::stream
