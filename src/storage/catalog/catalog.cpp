#include "storage/catalog/catalog.hpp"

#include "model/event.hpp"

namespace tl::storage {

SessionKey compute_session_key(std::string_view runtime, std::string_view session) {
  const Sha256 digest = sha256({runtime, "\n", session});
  SessionKey key = 0;
  for (std::size_t byte = 0; byte < sizeof key; ++byte) key = key << 8 | digest[byte];
  return key;
}

ThreadKey compute_thread_key(std::string_view runtime, std::string_view session, std::string_view agent) {
  return Key::from_parts({runtime, session, agent}).high | 1;
}

ThreadRecord ThreadRecord::create(std::string_view runtime, std::string_view session,
                                  std::string_view agent) {
  ThreadRecord thread;
  runtime.copy(thread.runtime.data(), thread.runtime.size() - 1);
  if (agent.empty() && session.size() < thread.session.size())
    session.copy(thread.session.data(), session.size());
  return thread;
}

SecretSourceRecord SecretSourceRecord::create(std::string_view runtime, std::string_view session) {
  const ThreadRecord thread = ThreadRecord::create(runtime, session, {});
  return {thread.runtime, thread.session};
}

Extent Extent::create(std::uint64_t size, std::string_view tail) {
  return {size, hash64(tail.substr(tail.size() - std::min(tail.size(), kDigestedBytes)))};
}

// Defined out of line so that the table templates are instantiated once.
Catalog::Catalog(Disk& disk, std::string directory) : store(disk, std::move(directory)) {}
Catalog::~Catalog() = default;

bool Catalog::is_session_forgotten(std::string_view runtime, std::string_view session) {
  return !session.empty() && has_tombstone(compute_session_hash(runtime, session));
}

bool Catalog::is_project_forgotten(std::string_view path) {
  for (; !path.empty(); path = path.substr(0, path.contains('/') ? path.rfind('/') : 0)) {
    if (has_tombstone(compute_project_hash(path))) return true;
  }
  return false;
}

void Catalog::mark_seq_used(ThreadKey key, ThreadRecord& thread, std::uint64_t seq) {
  thread.end_seq = std::max(thread.end_seq, seq + 1);
  if (seq > thread.next_seq) seqs_after_gap_.put(expand_to_key(key).derive(seq), seq);
  if (seq != thread.next_seq) return;
  do {
    ++thread.next_seq;
  } while (thread.next_seq < thread.end_seq &&
           seqs_after_gap_.get(expand_to_key(key).derive(thread.next_seq)));
}

void Catalog::record_event(ThreadRecord& thread, const EventSummary& event) {
  // A fork that refers to its parent without a prompt count is treated as inheriting every prompt.
  constexpr std::uint64_t kUnknownPromptCount = UINT32_MAX;
  thread.last_time = std::max(thread.last_time, event.time);
  if (model::is_prompt_or_task(event.type, event.kind)) ++thread.prompt_count;
  if (model::is_renamable_title(event.kind))
    thread.title_hash = event.has_repeated_secret ? ThreadRecord::kUnknownTitle : hash64(event.title);
  if (event.kind == "inherited") {
    thread.prompt_count =
        std::max(thread.prompt_count, event.inherited_prompt_count.value_or(kUnknownPromptCount));
  }
  if (!event.original_session.empty())
    copied_sessions_.put(compute_session_hash(event.original_runtime, event.original_session), 0);
  if (thread.project_hash != 0 || !event.agent.empty() || event.project.empty()) return;
  thread.project_hash = hash64(event.project) | 1;
  for (std::size_t offset = 0; offset <= event.project.size(); offset += sizeof(PathChunk)) {
    PathChunk chunk{};
    event.project.copy(chunk.data(), chunk.size(), offset);
    project_path_chunks_.put(expand_to_key(thread.project_hash).derive(offset), chunk);
  }
}

std::string Catalog::get_project(ThreadKey main_thread) {
  const std::uint64_t hash = find_thread(main_thread).value_or(ThreadRecord{}).project_hash;
  std::string project;
  for (std::size_t offset = 0; hash != 0 && project.size() == offset; offset += sizeof(PathChunk)) {
    const PathChunk chunk =
        project_path_chunks_.get(expand_to_key(hash).derive(offset)).value_or(PathChunk{});
    project.append(chunk.begin(), std::ranges::find(chunk, 0));
  }
  return project;
}

std::map<FileKey, Extent> Catalog::list_extents() {
  std::map<FileKey, Extent> extents_by_file;
  extents_.for_each(
      [&](Key key, Extent extent) { extents_by_file.emplace_hint(extents_by_file.end(), key.high, extent); });
  return extents_by_file;
}

std::map<SessionKey, ProjectionState> Catalog::list_projection_states() {
  std::map<SessionKey, ProjectionState> files_by_session;
  projection_states_.for_each([&](Key key, const ProjectionState& file) {
    files_by_session.emplace_hint(files_by_session.end(), key.high, file);
  });
  return files_by_session;
}

void Catalog::add_session_partition(SessionKey session, FileKey partition) {
  session_partitions_.put({session, partition}, 0);
}

void Catalog::find_partitions(std::map<SessionKey, std::vector<FileKey>>& sessions) {
  session_partitions_.for_each([&](Key entry_key, std::uint64_t) {
    if (const auto session = sessions.find(entry_key.high); session != sessions.end()) {
      session->second.push_back(entry_key.low);
    }
  });
}

}  // namespace tl::storage
