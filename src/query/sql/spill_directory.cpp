#include "query/sql/spill_directory.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <memory>

#include "base/disk.hpp"
#include "base/hash.hpp"
#include "base/path.hpp"
#include "base/text.hpp"

namespace tl::sql {
namespace {

constexpr std::string_view kSpillPrefix = "transcript-lake-";
constexpr std::size_t kSpillIdBytes = 8;

bool is_spill_name(std::string_view name) {
  return name.starts_with(kSpillPrefix) && name.size() == kSpillPrefix.size() + 2 * kSpillIdBytes &&
         name.find_first_not_of("0123456789abcdef", kSpillPrefix.size()) == std::string_view::npos;
}

// Returns an invalid descriptor unless `path` is a directory that this user owns and no process has locked.
Fd lock_spill_directory(const std::string& path) {
  Fd fd(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  struct stat status{};
  const bool is_owned = fd && ::fstat(fd.get(), &status) == 0 && status.st_uid == ::geteuid();
  return is_owned && ::flock(fd.get(), LOCK_EX | LOCK_NB) == 0 ? std::move(fd) : Fd();
}

}  // namespace

std::string get_temporary_directory() { return std::string(get_non_empty(get_env("TMPDIR"), "/tmp")); }

SpillDirectory::SpillDirectory() {
  std::string path =
      join_path(get_temporary_directory(), concat({kSpillPrefix, generate_random_hex(kSpillIdBytes)}));
  // The watchdog starts first, so that the directory never exists without it. Its own process group protects
  // it from Ctrl-C. It reads DuckDB's pid, then the destructor's status line; EOF means that this process was
  // killed.
  constexpr const char* kScript = R"(read -r pid
read -r verdict || { kill -9 "$pid" 2>&-; command -p sleep 0.1; }
[ "$verdict" = removed ] || command -p rm -rf -- "$1")";
  watchdog_.emplace(std::vector<std::string>{"/bin/sh", "-c", kScript, "sh", path},
                    ChildOptions{.has_own_process_group = true});
  if (::mkdir(path.c_str(), S_IRWXU) != 0) return;
  path_ = std::move(path);
  lock_ = lock_spill_directory(path_);
}

SpillDirectory::~SpillDirectory() {
  // DuckDB leaves files only if it crashed. The watchdog then removes them before `watchdog_` is destroyed.
  if (!has_child_) send_line("");
  send_line(path_.empty() || ::rmdir(path_.c_str()) == 0 ? "removed" : "remains");
}

void SpillDirectory::watch_child(int pid) {
  has_child_ = true;
  send_line(std::to_string(pid));
}

void SpillDirectory::send_line(std::string_view text) const {
  const std::string line = concat({text, "\n"});
  ::send(watchdog_->get_input_fd(), line.data(), line.size(), MSG_NOSIGNAL);
}

void remove_stale_spill_directories() {
  // `list_directory` is unsuitable, because it fails on other users' entries that it cannot stat.
  const std::string parent = get_temporary_directory();
  const std::unique_ptr<DIR, int (*)(DIR*)> directory(::opendir(parent.c_str()), ::closedir);
  if (!directory) return;
  while (const dirent* entry = ::readdir(directory.get())) {
    if (!is_spill_name(entry->d_name)) continue;
    const std::string path = join_path(parent, entry->d_name);
    if (const Fd lock = lock_spill_directory(path)) Disk::get_default().remove(path);
  }
}

}  // namespace tl::sql
