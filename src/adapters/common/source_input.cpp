#include "adapters/common/source_input.hpp"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <new>
#include <span>

#include "base/error.hpp"
#include "base/text.hpp"

namespace tl::adapters {
namespace {

class PlainInput final : public SourceInput {
 public:
  explicit PlainInput(File file) : file_(std::move(file)) {}

  std::size_t read_at(std::uint64_t offset, char* destination, std::size_t size) override {
    return file_.read_at(offset, destination, size);
  }

 private:
  File file_;
};

class CompressedInput : public SourceInput {
 public:
  explicit CompressedInput(File file) : file_(std::move(file)) {}

  std::size_t read_at(std::uint64_t offset, char* destination, std::size_t size) final {
    while (decompressed_offset_ < offset) {
      if (read_next({destination, std::min<std::uint64_t>(size, offset - decompressed_offset_)}) == 0)
        return 0;
    }
    return read_next({destination, size});
  }

  [[nodiscard]] bool is_truncated() const final { return is_inside_frame_; }

 protected:
  /// Advances `input` and `output` past the bytes consumed and produced. Returns true if the frame is
  /// incomplete.
  virtual bool decompress(std::string_view& input, std::span<char>& output) = 0;

  [[noreturn]] void throw_decompression_error(const char* reason) const {
    throw Error(
        concat({"cannot decompress ", file_.get_path(), ": ", reason != nullptr ? reason : "corrupt data"}));
  }

 private:
  std::size_t read_next(std::span<char> destination) {
    std::span<char> remaining = destination;
    while (!remaining.empty()) {
      if (unread_input_.empty()) {
        compressed_block_ = file_.read_at(compressed_offset_, 64 << 10);
        compressed_offset_ += compressed_block_.size();
        unread_input_ = compressed_block_;
      }
      const bool is_input_exhausted = unread_input_.empty();
      if (is_input_exhausted && !is_inside_frame_) break;
      const std::size_t previous_size = remaining.size();
      is_inside_frame_ = decompress(unread_input_, remaining);
      if (is_input_exhausted && remaining.size() == previous_size) break;
    }
    decompressed_offset_ += destination.size() - remaining.size();
    return destination.size() - remaining.size();
  }

  File file_;
  std::string compressed_block_;
  std::string_view unread_input_;
  std::uint64_t compressed_offset_ = 0;
  std::uint64_t decompressed_offset_ = 0;
  bool is_inside_frame_ = false;
};

class ZstdInput final : public CompressedInput {
 public:
  explicit ZstdInput(File file) : CompressedInput(std::move(file)) {
    if (!stream_) throw std::bad_alloc();
  }

 private:
  bool decompress(std::string_view& input, std::span<char>& output) override {
    ZSTD_inBuffer input_buffer{input.data(), input.size(), 0};
    ZSTD_outBuffer output_buffer{output.data(), output.size(), 0};
    const std::size_t result = ZSTD_decompressStream(stream_.get(), &output_buffer, &input_buffer);
    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation) throw std::bad_alloc();
    if (ZSTD_isError(result) != 0) throw_decompression_error(ZSTD_getErrorName(result));
    input.remove_prefix(input_buffer.pos);
    output = output.subspan(output_buffer.pos);
    return result != 0;
  }

  std::unique_ptr<ZSTD_DStream, std::size_t (*)(ZSTD_DStream*)> stream_{ZSTD_createDStream(),
                                                                        ZSTD_freeDStream};
};

class GzipInput final : public CompressedInput {
 public:
  explicit GzipInput(File file) : CompressedInput(std::move(file)) {
    constexpr int kGzipFraming = 16;
    const int result = inflateInit2(&stream_, MAX_WBITS + kGzipFraming);
    if (result == Z_MEM_ERROR) throw std::bad_alloc();
    if (result != Z_OK) throw_decompression_error(stream_.msg);
  }
  GzipInput(const GzipInput&) = delete;
  GzipInput& operator=(const GzipInput&) = delete;
  ~GzipInput() override { inflateEnd(&stream_); }

 private:
  bool decompress(std::string_view& input, std::span<char>& output) override {
    stream_.next_in = reinterpret_cast<const Bytef*>(input.data());
    stream_.avail_in = input.size();
    stream_.next_out = reinterpret_cast<Bytef*>(output.data());
    stream_.avail_out = output.size();
    const int result = inflate(&stream_, Z_NO_FLUSH);
    if (result == Z_MEM_ERROR) throw std::bad_alloc();
    if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR)
      throw_decompression_error(stream_.msg);
    input.remove_prefix(input.size() - stream_.avail_in);
    output = output.last(stream_.avail_out);
    if (result == Z_STREAM_END) inflateReset(&stream_);
    return result != Z_STREAM_END;
  }

  z_stream stream_{};
};

}  // namespace

std::unique_ptr<SourceInput> SourceInput::open(File file) {
  if (file.get_path().ends_with(".zst")) return std::make_unique<ZstdInput>(std::move(file));
  if (file.get_path().ends_with(".gz")) return std::make_unique<GzipInput>(std::move(file));
  return std::make_unique<PlainInput>(std::move(file));
}

bool SourceInput::is_compressed(std::string_view path) {
  return path.ends_with(".zst") || path.ends_with(".gz");
}

}  // namespace tl::adapters
