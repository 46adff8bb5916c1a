#include "operations/trace.hpp"

#include <mutex>

#include "adapters/common/source_input.hpp"
#include "base/format.hpp"
#include "base/parallel.hpp"
#include "base/path.hpp"
#include "base/term/text.hpp"
#include "base/text.hpp"
#include "operations/replay.hpp"
#include "operations/session_index.hpp"
#include "query/events.hpp"

namespace tl::operations {
namespace {

using adapters::Source;

constexpr std::size_t kIdDigits = 2 * sizeof(Key);

std::string resolve_event_id(const query::IndexSnapshot& snapshot, std::string_view id_prefix) {
  constexpr std::size_t kMaxCandidates = 5;
  std::string normalized_prefix = to_ascii_lowercase(id_prefix);
  if (normalized_prefix.empty() || normalized_prefix.size() > kIdDigits ||
      normalized_prefix.find_first_not_of("0123456789abcdef") != normalized_prefix.npos) {
    throw Error(tl::format("'{}' is not an event id: expected 1 to {} hex digits; 'events --json' shows ids",
                           term::to_single_line(id_prefix), kIdDigits));
  }
  if (normalized_prefix.size() == kIdDigits) return normalized_prefix;
  std::set<std::string> candidates;
  std::mutex mutex;
  for_each_stored_line(snapshot.get_partitions(), [&](const PartitionLine& line) {
    const std::string_view id = line.row ? line.row->extra["event_id"].get_text() : "";
    if (!id.starts_with(normalized_prefix)) return;
    const std::scoped_lock lock(mutex);
    if (candidates.size() < kMaxCandidates) candidates.emplace(id);
  });
  if (candidates.size() > 1) {
    throw Error(tl::format("event id prefix '{}' matches several events, such as:\n  {}", normalized_prefix,
                           join(std::vector(candidates.begin(), candidates.end()), "\n  ")));
  }
  return candidates.empty() ? normalized_prefix : *candidates.begin();
}

std::optional<std::uint64_t> find_line_offset(const std::string& path, std::uint64_t line_number) {
  const auto input = adapters::SourceInput::open(File(path));
  std::string block(256 << 10, '\0');
  std::uint64_t line_offset = 0;
  for (std::uint64_t block_offset = 0; line_number > 1;) {
    const std::string_view bytes(block.data(), input->read_at(block_offset, block.data(), block.size()));
    if (bytes.empty()) return std::nullopt;
    for (std::size_t newline_index = bytes.find('\n'); newline_index != bytes.npos && line_number > 1;
         newline_index = bytes.find('\n', newline_index + 1)) {
      line_offset = block_offset + newline_index + 1;
      --line_number;
    }
    block_offset += bytes.size();
  }
  return line_offset;
}

class EventTracer {
 public:
  EventTracer(EventTrace& trace, std::string_view partition_path)
      : trace_(trace), row_(trace.row), partition_name_(get_file_stem(partition_path)) {}

  // Searches the likely sources first, because replaying all others can take as long as a rebuild.
  void run(std::vector<Source> sources) {
    const auto unrelated_sources = std::ranges::stable_partition(sources, [&](const Source& source) {
      return is_partition_source(source) ||
             source.path.contains(row_.session_id.empty() ? "\n" : row_.session_id);
    });
    const auto likely_source_count = static_cast<std::size_t>(unrelated_sources.begin() - sources.begin());
    search_sources(std::span(sources).first(likely_source_count));
    if (trace_.state > EventTrace::State::found && trace_.state != EventTrace::State::derived)
      search_sources(std::span(sources).subspan(likely_source_count));
    if (trace_.line) trace_.offset = find_line_offset(trace_.source_path, *trace_.line);
  }

 private:
  [[nodiscard]] bool is_partition_source(const Source& source) const {
    return partition_name_ == get_source_partition_name(source, row_.session_id);
  }

  void search_sources(std::span<const Source> sources) {
    std::vector<adapters::ReaderWorkspace> workspaces(get_worker_count());
    parallel_for(sources.size(), [&](std::size_t index, unsigned worker) {
      try {
        search_source(sources[index], workspaces[worker]);
      } catch (const Error&) {
        if (is_partition_source(sources[index]) && exists(sources[index].path)) throw;
      }
    });
  }

  void search_source(const Source& source, adapters::ReaderWorkspace& workspace) {
    const auto id = Key::from_hex(row_.event_id);
    const bool may_be_derived = is_one_of(row_.kind, {"inherited", "usage"});
    replay_source(source, workspace, [&](const model::EventBatch& batch) {
      for (const model::Event& event : batch.events) {
        const bool belongs_to_thread = is_same_thread(event, source);
        if (event.id == id) {
          update_best_match(belongs_to_thread ? EventTrace::State::found : EventTrace::State::copy, source,
                            event.line);
          return false;
        }
        if (!belongs_to_thread) continue;
        const bool is_origin = may_be_derived && event.time == row_.ts;
        update_best_match(is_origin ? EventTrace::State::derived : EventTrace::State::removed, source,
                          is_origin ? event.line : 0);
      }
      return true;
    });
  }

  [[nodiscard]] bool is_same_thread(const model::Event& event, const Source& source) const {
    // Match by partition name if the session id is unusable: for a Tama segment, or if the id is masked.
    if (is_segment(source) || row_.session_id.contains("[masked:")) return is_partition_source(source);
    return event.session == row_.session_id && event.agent == row_.agent_id;
  }

  void update_best_match(EventTrace::State state, const Source& source, std::uint64_t line) {
    const std::scoped_lock lock(mutex_);
    const auto rank = std::pair(state, !is_partition_source(source));
    if (rank >= std::pair(trace_.state, has_moved_)) return;
    std::tie(trace_.state, has_moved_) = rank;
    trace_.source_path = source.path;
    trace_.line = line > 0 ? std::optional(line) : std::nullopt;
  }

  EventTrace& trace_;
  const model::EventRow& row_;
  const std::string partition_name_;
  std::mutex mutex_;
  bool has_moved_ = true;
};

}  // namespace

EventTrace trace_event(const storage::Layout& layout, const adapters::SourceLocator& sources,
                       std::string_view id_prefix) {
  const query::IndexSnapshot snapshot(layout);
  auto row = query::find_event(snapshot, resolve_event_id(snapshot, id_prefix));
  if (!row)
    throw Error(tl::format("unknown event '{}'; 'transcript-lake events --json' shows ids", id_prefix));
  EventTrace result{*std::move(row)};
  EventTracer(result, snapshot.get_partitions()[result.row.partition_index].path)
      .run(list_sources_and_segments(sources, result.row.runtime).sources);
  return result;
}

}  // namespace tl::operations
