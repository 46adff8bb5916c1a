#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/format.hpp"
#include "base/term/text.hpp"
#include "base/text.hpp"
#include "render/transcript/sorted_json.hpp"
#include "render/transcript/transcript.hpp"

namespace tl::transcript {
namespace {

constexpr std::size_t kReadChunkBytes = 1 << 16;
// A step has a few text fields of at most 64 KiB each, which JSON escaping can expand sixfold.
constexpr std::size_t kMaxSavedLineBytes = 16 << 20;

// Parses incrementally, so that a large file in another format is rejected at its first line.
class TranscriptParser {
 public:
  explicit TranscriptParser(std::string_view name) : name_(term::to_single_line(name)) {}

  void add_line(std::string_view line) {
    if (++line_number_ == 1 && line.starts_with("\xEF\xBB\xBF")) line.remove_prefix(3);
    if (trim(line).empty()) return;
    const json::Value record = parser_.parse(line);
    if (transcript_.rule_version == 0) return read_header(record);
    if (has_end_record_) reject_line("follows the end record");
    if (!record.is_object()) reject_line("is not a JSON object; the file may be truncated");
    if (!record["type"].is_string()) reject_line("has no \"type\"");
    has_end_record_ = record["type"].get_text() == Transcript::kEndRecordType;
    if (has_end_record_) return;
    TranscriptEntry& entry = transcript_.entries.emplace_back();
    for (const auto [name, value] : record.get_members()) {
      entry.fields.push_back({std::string(name), serialize_sorted_json(value)});
      entry.fields.back().json.shrink_to_fit();
    }
    entry.sort_fields();
  }

  [[noreturn]] void reject_long_line() {
    ++line_number_;
    if (transcript_.rule_version == 0) reject_unknown_format();
    reject_line("is longer than 16 MiB");
  }

  Transcript finish() {
    if (transcript_.rule_version == 0) throw Error(tl::format("{} is empty, not a transcript", name_));
    if (!has_end_record_)
      throw Error(tl::format("{} is corrupt: it is truncated after line {}, with no end record", name_,
                             line_number_));
    return std::move(transcript_);
  }

 private:
  void read_header(json::Value header) {
    if (header["format"].get_text() != Transcript::kFormat) reject_unknown_format();
    const std::int64_t version = header["rule"].get_integer();
    if (version < 1 || version > INT32_MAX) reject_line("has no valid rule version");
    transcript_.rule_version = static_cast<int>(version);
    transcript_.is_public = header["public"].is_true();
    // The first version of the public view wrote no `public_rule`.
    transcript_.public_rule_version =
        static_cast<int>(std::clamp<std::int64_t>(header["public_rule"].get_integer(), 1, INT32_MAX));
  }

  [[noreturn]] void reject_line(std::string_view reason) const {
    throw Error(tl::format("{} is corrupt: line {} {}", name_, line_number_, reason));
  }

  [[noreturn]] void reject_unknown_format() const {
    throw Error(
        tl::format("{} is not a canonical transcript: line {} is not the header that 'transcript-lake "
                   "transcript SESSION' writes, in UTF-8",
                   name_, line_number_));
  }

  std::string name_;
  Transcript transcript_;
  json::Parser parser_;
  std::size_t line_number_ = 0;
  bool has_end_record_ = false;
};

}  // namespace

Transcript read_transcript(const std::string& path) {
  const Fd input(path == "-" ? ::dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!input) throw IoError("open", term::to_single_line(path), errno);
  TranscriptParser parser(path == "-" ? "the standard input" : path);
  std::string partial_line;
  std::string chunk(kReadChunkBytes, '\0');
  for (ssize_t byte_count = 0; (byte_count = ::read(input.get(), chunk.data(), chunk.size())) != 0;) {
    if (byte_count < 0 && errno == EINTR) continue;
    if (byte_count < 0) throw IoError("read", term::to_single_line(path), errno);
    std::string_view remaining(chunk.data(), byte_count);
    while (remaining.contains('\n')) {
      parser.add_line(partial_line += take_line(remaining));
      partial_line.clear();
    }
    partial_line += remaining;
    if (partial_line.size() > kMaxSavedLineBytes) parser.reject_long_line();
  }
  parser.add_line(partial_line);
  return parser.finish();
}

}  // namespace tl::transcript
