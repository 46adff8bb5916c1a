#include "adapters/common/line_reader.hpp"

#include "adapters/common/source_input.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace tl::adapters {
namespace {

// Returns the offset of the JSON object that ends `line`, by matching braces backwards, or 0 if there is
// none.
std::size_t find_last_object_start(std::string_view line) {
  bool is_in_string = false;
  int depth = 0;
  for (std::size_t offset = line.size(); offset-- > 0;) {
    if (line[offset] == '"') {
      const std::size_t backslash_count = offset - (line.substr(0, offset).find_last_not_of('\\') + 1);
      is_in_string = is_in_string != (backslash_count % 2 == 0);
    } else if (!is_in_string && line[offset] == '}') {
      ++depth;
    } else if (!is_in_string && line[offset] == '{' && --depth == 0) {
      return offset;
    }
  }
  return 0;
}

void resize_uninitialized(std::string& buffer, std::size_t size) {
  buffer.resize_and_overwrite(size + json::Parser::kPaddingBytes,
                              [size](char*, std::size_t) { return size + json::Parser::kPaddingBytes; });
}

class JsonLinesReader final : public SourceReader {
 public:
  JsonLinesReader(std::string path, std::unique_ptr<RecordParser> parser)
      : path_(std::move(path)), parser_(std::move(parser)) {}

  bool begin_pass(const PassOptions& options) override {
    File file(path_);
    const FileStatus status = file.get_status();
    if (offset_ > 0 && (SourceInput::is_compressed(path_) || !is_append_only_change(file, status)))
      return false;
    if (status.inode != status_.inode || status.size <= status_.size) search_offset_ = 0;
    status_ = status;
    options_ = options;
    can_wait_ = !options.is_idle;
    // Data appended after this point is left to the next pass, so that the pass terminates and its cursor is
    // accurate.
    end_offset_ = SourceInput::is_compressed(path_) ? UINT64_MAX : status.size;
    input_ = SourceInput::open(std::move(file));
    is_parser_prepared_ = needs_retry_ = false;
    return true;
  }

  bool read_chunk(ReaderWorkspace& workspace, Emitter& out) override {
    if (!std::exchange(is_parser_prepared_, true) && !parser_->prepare_pass(can_wait_, out))
      return request_retry();
    std::string_view bytes = fill_buffer(workspace.buffer, partial_line_.size() + options_.chunk_bytes);
    if (!is_at_end_ && !bytes.contains('\n')) {
      partial_line_ = bytes;
      const std::uint64_t length = measure_line(bytes.size(), workspace.buffer);
      if (length > kMaxLineBytes) return skip_line(length, out);
      if (!is_line_complete_ && !options_.is_idle) return request_retry();
      bytes = fill_buffer(workspace.buffer, length + 1);
    }
    const std::size_t complete_line_bytes = bytes.rfind('\n') + 1;
    for (std::string_view lines = bytes.substr(0, complete_line_bytes); !lines.empty(); ++line_count_)
      parse_line(take_line(lines), workspace, out);
    consume_bytes(bytes.substr(0, complete_line_bytes));
    if (complete_line_bytes > 0) line_start_offset_ = offset_;
    partial_line_ = bytes.substr(complete_line_bytes);
    if (!is_at_end_) return true;
    process_unterminated_line(bytes.substr(complete_line_bytes), workspace, out);
    if (!parser_->has_deferred_records()) return false;
    if (can_wait_) return request_retry();
    parser_->flush_deferred_records(out);
    out.end_record();
    return false;
  }

  ReadProgress end_pass() override {
    input_.reset();
    lookahead_input_.reset();
    std::string().swap(partial_line_);
    return {SourceInput::is_compressed(path_) ? status_.size : line_start_offset_, needs_retry_};
  }

 private:
  static constexpr std::size_t kFingerprintBytes = 512;

  // Clients rewrite files both in place and by rename, so verify that `head_` and `tail_` are unchanged.
  [[nodiscard]] bool is_append_only_change(const File& file, const FileStatus& status) const {
    if (status.inode != status_.inode || status.size < status_.size) return false;
    if (status.size == status_.size && status.mtime_ms != status_.mtime_ms) return false;
    return file.read_at(0, head_.size()) == head_ &&
           file.read_at(offset_ - tail_.size(), tail_.size()) == tail_;
  }

  // Reads up to `size` bytes at `offset_` into `buffer`, followed by the padding that the JSON parser
  // requires.
  std::string_view fill_buffer(std::string& buffer, std::size_t size) {
    const std::size_t allowed_bytes = std::min<std::uint64_t>(size, end_offset_ - offset_);
    resize_uninitialized(buffer, allowed_bytes);
    std::size_t filled_bytes = partial_line_.copy(buffer.data(), allowed_bytes);
    if (filled_bytes < allowed_bytes)
      filled_bytes +=
          input_->read_at(offset_ + filled_bytes, buffer.data() + filled_bytes, allowed_bytes - filled_bytes);
    is_at_end_ = filled_bytes < size;
    return {buffer.data(), filled_bytes};
  }

  // Returns the length of a long line without buffering it. Uses `lookahead_input_` because a compressed
  // input cannot seek backwards. That input reads less than one chunk past the line, and the next long line
  // exceeds a chunk.
  std::uint64_t measure_line(std::size_t scanned_bytes, std::string& buffer) {
    if (!lookahead_input_) lookahead_input_ = SourceInput::open(File(path_));
    search_offset_ = std::max(search_offset_, offset_ + scanned_bytes);
    for (is_line_complete_ = false; !is_line_complete_ && search_offset_ < end_offset_;) {
      const std::size_t size = std::min<std::uint64_t>(options_.chunk_bytes, end_offset_ - search_offset_);
      const std::string_view block(buffer.data(),
                                   lookahead_input_->read_at(search_offset_, buffer.data(), size));
      if (block.empty()) break;
      const std::size_t newline = block.find('\n');
      is_line_complete_ = newline != std::string_view::npos;
      search_offset_ += std::min(newline, block.size());
    }
    return search_offset_ - offset_;
  }

  bool skip_line(std::uint64_t length, Emitter& out) {
    if (!is_line_complete_ && !options_.is_idle) return request_retry();
    if (!is_inside_oversized_line_) ++out.problems.oversized_count;
    is_inside_oversized_line_ = !is_line_complete_;
    offset_ += length;
    partial_line_.clear();
    tail_.clear();
    return true;
  }

  bool request_retry() {
    needs_retry_ = true;
    return false;
  }

  void consume_bytes(std::string_view bytes) {
    if (offset_ == head_.size()) head_ += bytes.substr(0, kFingerprintBytes - head_.size());
    tail_ += bytes.substr(bytes.size() - std::min(bytes.size(), kFingerprintBytes));
    tail_.erase(0, tail_.size() - std::min(tail_.size(), kFingerprintBytes));
    offset_ += bytes.size();
  }

  // A final line without a newline is parsed only if it is a complete JSON object and the source is idle.
  void process_unterminated_line(std::string_view remaining, ReaderWorkspace& workspace, Emitter& out) {
    if (!options_.is_idle) {
      needs_retry_ = trim(remaining).ends_with('}') || input_->is_truncated();
    } else if (input_->is_truncated()) {
      throw Error(concat({"cannot decompress ", path_, ": file is truncated inside a compressed frame"}));
    } else if (trim(remaining).ends_with('}') && workspace.parser.parse_padded(remaining).is_object()) {
      parse_line(remaining, workspace, out);
      consume_bytes(remaining);
    }
  }

  void parse_line(std::string_view line, ReaderWorkspace& workspace, Emitter& out) {
    if (std::exchange(is_inside_oversized_line_, false)) return;
    const json::Value record = workspace.parser.parse_padded(line);
    if (record.is_object()) return dispatch_record(record, out);
    if (is_one_of(trim(line), {"", "\xEF\xBB\xBF"})) return;
    ++out.problems.malformed_count;
    // After a crash, a client can append a record directly after one that is truncated or lacks its newline.
    const std::size_t last_object_offset = find_last_object_start(line);
    if (record || last_object_offset == 0) return;
    for (const std::string_view part :
         {line.substr(0, last_object_offset), line.substr(last_object_offset)}) {
      if (const json::Value recovered_record = workspace.parser.parse_padded(part);
          recovered_record.is_object())
        dispatch_record(recovered_record, out);
    }
  }

  void dispatch_record(json::Value record, Emitter& out) {
    out.begin_record(line_count_ + 1);
    parser_->on_record(record, out);
    out.end_record();
  }

  const std::string path_;
  const std::unique_ptr<RecordParser> parser_;

  FileStatus status_;
  std::uint64_t offset_ = 0;
  std::uint64_t line_start_offset_ = 0;  // Just past the last newline read.
  std::uint64_t line_count_ = 0;
  std::uint64_t search_offset_ = 0;  // There is no newline between `offset_` and this offset.
  std::string head_, tail_;          // The first and last `kFingerprintBytes` consumed.
  bool is_inside_oversized_line_ = false;

  // State of the current pass.
  PassOptions options_;
  std::uint64_t end_offset_ = 0;
  std::unique_ptr<SourceInput> input_, lookahead_input_;
  std::string partial_line_;  // The incomplete line that starts at `offset_`.
  bool can_wait_ = false;
  bool is_parser_prepared_ = false;
  bool is_at_end_ = false;
  bool is_line_complete_ = false;
  bool needs_retry_ = false;
};

}  // namespace

std::unique_ptr<SourceReader> make_line_reader(std::string path, std::unique_ptr<RecordParser> parser) {
  return std::make_unique<JsonLinesReader>(std::move(path), std::move(parser));
}

}  // namespace tl::adapters
