#include "operations/migrate/unavailable_sources.hpp"

#include <unistd.h>

#include "base/text.hpp"
#include "ingest/pipeline.hpp"
#include "ingest/unmigrated_sources.hpp"

namespace tl::operations {
namespace {

std::string get_unavailable_sources_path(const storage::Layout& layout) {
  return layout.get_path("unmigrated");
}

}  // namespace

PartitionNames read_unavailable_sources(const storage::Layout& layout) {
  const std::string text = read_file_if_present(get_unavailable_sources_path(layout)).value_or("");
  PartitionNames names;
  for (std::string_view remaining = text; !remaining.empty();) names.emplace(trim(take_line(remaining)));
  return names;
}

void stage_unavailable_sources(const storage::RewriteTransaction& rewrite, const storage::Layout& layout,
                               const PartitionNames& names) {
  storage::StagingFile staging_file = rewrite.create_staging_file(get_unavailable_sources_path(layout));
  for (const std::string& name : names) staging_file.write(name + '\n');
  staging_file.flush();
}

bool is_readable(const adapters::Source& source) { return ::access(source.path.c_str(), R_OK) == 0; }

bool has_readable_unavailable_source(const storage::Layout& layout, const adapters::SourceLocator& sources) {
  const PartitionNames names = read_unavailable_sources(layout);
  return !names.empty() &&
         std::ranges::any_of(sources.list_sources().sources, [&](const adapters::Source& source) {
           return names.contains(ingest::get_partition_name(source.path)) && is_readable(source);
         });
}

bool has_readable_unmigrated_source(const storage::Layout& layout, const adapters::HomeEnvironment& home,
                                    const Settings& settings) {
  const storage::CursorStore cursors(layout);
  const ingest::UnmigratedSources unmigrated_sources(cursors);
  return !unmigrated_sources.empty() &&
         std::ranges::any_of(adapters::SourceLocator(home, settings).list_sources().sources,
                             [&](const adapters::Source& source) {
                               const auto cursor = unmigrated_sources.find_cursor(source.path, cursors);
                               return cursor && !ingest::find_migration_error(*cursor, source.path);
                             });
}

}  // namespace tl::operations
