#include "frontends/cli/migration.hpp"

#include "base/format.hpp"
#include "frontends/cli/progress.hpp"

namespace tl::cli {

void migrate_lake(const storage::Layout& layout, const Settings& settings,
                  operations::MigrationOptions options) {
  term::ProgressBar progress("Migrating the lake");
  options.progress = make_progress_callback(progress);
  const auto result = operations::migrate_lake(Disk::get_default(), layout, settings, options);
  progress.clear();
  if (result) tl::eprintln("note: {}", result->format_summary());
}

}  // namespace tl::cli
