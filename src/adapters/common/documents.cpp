#include "adapters/common/documents.hpp"

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace tl::adapters {
namespace {

void check_document_size(const std::string& path, std::uint64_t size) {
  if (size > kMaxLineBytes)
    throw Error(tl::format("cannot read {}: file size exceeds the limit of {} MiB ({} bytes)", path,
                           kMaxLineBytes >> 20, size));
}

std::string remove_json_comments(std::string_view text) {
  std::string result;
  for (bool is_in_string = false; !text.empty();) {
    std::size_t length = is_in_string && text.front() == '\\' ? 2 : 1;
    if (!is_in_string && text.starts_with("//")) {
      length = text.find('\n');
    } else if (!is_in_string && text.starts_with("/*")) {
      length = std::min(text.find("*/", 2), text.size()) + 2;
    } else {
      is_in_string = is_in_string != (text.front() == '"');
      result += text.substr(0, length);
    }
    text.remove_prefix(std::min(length, text.size()));
  }
  return result;
}

class DocumentReader final : public SourceReader {
 public:
  DocumentReader(std::string path, std::unique_ptr<RecordParser> parser)
      : path_(std::move(path)), parser_(std::move(parser)) {}

  bool begin_pass(const PassOptions& options) override {
    options_ = options;
    progress_ = {};
    return true;
  }

  bool read_chunk(ReaderWorkspace& workspace, Emitter& out) override {
    const File file(path_);
    const std::uint64_t size = file.get_status().size;
    check_document_size(path_, size);
    const std::string text = file.read_at(0, size);
    const json::Value document = workspace.parser.parse(text);
    if (!document.is_object() && options_.is_idle && !trim(text).empty()) {
      throw Error(concat({"cannot read ", path_, ": content is not a complete JSON object"}));
    }
    // The JSON can be incomplete while the client rewrites the file in place.
    if (!document.is_object() || !parser_->prepare_pass(!options_.is_idle, out)) {
      progress_.needs_retry = !options_.is_idle;
      return false;
    }
    out.begin_record(1);
    parser_->on_record(document, out);
    out.end_record();
    progress_.offset = size;
    return false;
  }

  ReadProgress end_pass() override { return progress_; }

 private:
  const std::string path_;
  const std::unique_ptr<RecordParser> parser_;
  PassOptions options_;
  ReadProgress progress_;
};

}  // namespace

std::unique_ptr<SourceReader> make_document_reader(std::string path, std::unique_ptr<RecordParser> parser) {
  return std::make_unique<DocumentReader>(std::move(path), std::move(parser));
}

std::string read_companion_file(const std::string& path) {
  const auto status = get_file_status(path);
  if (!status || status->kind != FileKind::regular) return {};
  check_document_size(path, status->size);
  return to_valid_utf8(read_file_if_present(path).value_or(""));
}

json::Value read_client_settings(const std::string& path, json::Parser& parser) {
  return parser.parse(remove_json_comments(read_companion_file(path)));
}

std::optional<FileStatus> get_combined_status(const std::string& path, const std::string& companion_path) {
  auto status = get_file_status(path);
  if (!status) return status;
  if (const auto companion_status = get_file_status(companion_path))
    status->mtime_ms = std::max(status->mtime_ms, companion_status->mtime_ms);
  return status;
}

}  // namespace tl::adapters
