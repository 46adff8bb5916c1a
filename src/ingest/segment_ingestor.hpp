#pragma once

#include <span>
#include <string>

#include "config/settings/settings.hpp"
#include "ingest/report.hpp"
#include "ingest/secrets/registry.hpp"
#include "integrations/tama/segments.hpp"

namespace tl::ingest {

/// Commits the Tama segments in `paths` with `tama::commit_segments`, and adds the result to `report`.
void ingest_segments(std::span<const std::string> paths, storage::Writer& writer, SecretRegistry& secrets,
                     const Settings& settings, const tama::SegmentOptions& options, IngestReport& report);

}  // namespace tl::ingest
