#include "query/sql/partition_lines.hpp"

#include "base/json_writer.hpp"
#include "base/text.hpp"

namespace tl::sql {

std::uint64_t copy_partition_lines(const storage::PartitionFile& partition, std::string_view partition_name,
                                   ByteRange range, AnonymousTempFile& temp_file) {
  constexpr std::size_t kBufferBytes = 256 << 10;
  const std::string line_prefix =
      concat({R"({"_file":)", json::quote_string(partition_name), R"(,"_offset":)"});
  std::string buffer;
  const auto copy_line = [&](std::string_view line, std::uint64_t offset) {
    line = trim(line);
    if (!line.starts_with('{') || !line.ends_with('}')) return;
    buffer += line_prefix;
    append_integer(buffer, static_cast<std::int64_t>(offset));
    buffer.append(",").append(line.substr(1)).append("\n");
    if (buffer.size() < kBufferBytes) return;
    temp_file.write(buffer);
    buffer.clear();
  };
  const std::uint64_t end_offset = partition.for_each_line(copy_line, range.from, range.to);
  temp_file.write(buffer);
  return end_offset;
}

std::string substitute_partition_patterns(std::string_view sql_text, std::span<const std::string> patterns,
                                          ParameterUse use) {
  return bind_parameter(sql_text, "partition_files", make_list_literal(patterns), use);
}

}  // namespace tl::sql
