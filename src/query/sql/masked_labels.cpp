#include "query/sql/masked_labels.hpp"

#include <algorithm>
#include <map>

#include "base/format.hpp"
#include "base/json_writer.hpp"
#include "base/path.hpp"
#include "config/settings/settings.hpp"
#include "mask/masker.hpp"
#include "query/sql/syntax.hpp"

namespace tl::sql {

std::string write_masked_labels(const storage::Layout& layout, AnonymousTempFile& temp_file) {
  mask::Masker masker(load_settings().masking);
  json::Parser parser;
  std::string lines;
  std::vector<FileEntry> files = stat_files(layout.get_labels_directory(), ".ndjson");
  std::ranges::sort(files, {}, [](const FileEntry& file) {
    return std::pair(file.path.size(), std::string_view(file.path));
  });
  // As in the view `label_lines`, skip lines that are duplicated in a copy of labels.ndjson.
  std::map<std::string, const FileEntry*> first_file_by_line;
  for (const FileEntry& file : files) {
    const bool may_be_copy = get_file_name(file.path).starts_with("labels");
    std::int64_t line_number = 0;
    for_each_line(File(file.path), [&](std::string_view line, std::uint64_t) {
      ++line_number;
      if (may_be_copy && first_file_by_line.emplace(line, &file).first->second != &file) return;
      const json::Value record = parser.parse(line);
      json::Writer writer;
      writer.begin_object().add_field("filename", file.path).add_field("line", line_number);
      // `session_id` is masked as in events, so joins still match. `aspect` is passed as the name of `value`,
      // so an aspect such as "password" causes its value to be masked.
      for (const std::string_view key :
           {"ts", "session_id", "runtime", "aspect", "value", "note", "source"}) {
        const json::Value value = record[key];
        if (!value) continue;
        const std::string text = value.is_string() ? std::string(value.get_text()) : value.serialize();
        writer.add_field(
            key, masker.mask(text, mask::kMaxTextBytes, key == "value" ? record["aspect"].get_text() : "")
                     .text.get_view());
      }
      lines += writer.end().get_text() + '\n';
    });
  }
  temp_file.write(lines);
  return tl::format(R"(FROM read_json({}, format = 'newline_delimited', ignore_errors = true, columns = {{
  ts: 'TIMESTAMP', session_id: 'VARCHAR', runtime: 'VARCHAR', aspect: 'VARCHAR', value: 'VARCHAR',
  note: 'VARCHAR', source: 'VARCHAR', filename: 'VARCHAR', line: 'BIGINT'}})
WHERE session_id IS NOT NULL)",
                    quote_literal(temp_file.get_path()));
}

}  // namespace tl::sql
