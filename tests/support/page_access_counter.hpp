#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstddef>
#include <string_view>

#include "base/error.hpp"

namespace tl::test {

/// A copy of a text that counts page accesses: only the most recently read pages are accessible, and an
/// access to any other page raises a counted fault. Unlike elapsed time, the count does not depend on system
/// load, and it includes library functions such as `memchr`. At most one instance may exist at a time.
class PageAccessCounter {
 public:
  static std::size_t get_page_size() { return static_cast<std::size_t>(::sysconf(_SC_PAGESIZE)); }

  /// Counting stops at `max_count`, so that a quadratic algorithm still terminates quickly.
  PageAccessCounter(std::string_view text, std::size_t max_count)
      : size_(text.size()),
        max_count_(max_count),
        bytes_(static_cast<char*>(
            ::mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0))) {
    if (bytes_ == MAP_FAILED) throw Error("cannot mmap " + std::to_string(size_) + " bytes");
    text.copy(bytes_, size_);
    instance_ = this;
    struct sigaction action{};
    action.sa_sigaction = handle_fault;
    action.sa_flags = SA_SIGINFO;
    ::sigaction(SIGSEGV, &action, &previous_segv_action_);
    ::sigaction(SIGBUS, &action, &previous_bus_action_);  // macOS raises SIGBUS instead of SIGSEGV.
    ::mprotect(bytes_, size_, PROT_NONE);
  }
  PageAccessCounter(const PageAccessCounter&) = delete;
  PageAccessCounter& operator=(const PageAccessCounter&) = delete;
  ~PageAccessCounter() {
    restore_handlers();
    ::munmap(bytes_, size_);
  }

  [[nodiscard]] std::string_view get_text() const { return {bytes_, size_}; }
  [[nodiscard]] std::size_t get_count() const { return count_; }

 private:
  void restore_handlers() {
    ::sigaction(SIGSEGV, &previous_segv_action_, nullptr);
    ::sigaction(SIGBUS, &previous_bus_action_, nullptr);
  }

  static void handle_fault(int, siginfo_t* info, void*) {
    PageAccessCounter& self = *instance_;
    const auto offset = static_cast<std::size_t>(static_cast<char*>(info->si_addr) - self.bytes_);
    if (offset >= self.size_) return self.restore_handlers();  // An unrelated fault: let it recur.
    if (++self.count_ >= self.max_count_) {
      ::mprotect(self.bytes_, self.size_, PROT_READ);
      return;
    }
    char*& page = self.accessible_pages_[self.count_ % self.accessible_pages_.size()];
    if (page != nullptr) ::mprotect(page, self.page_size_, PROT_NONE);
    page = self.bytes_ + offset / self.page_size_ * self.page_size_;
    ::mprotect(page, self.page_size_, PROT_READ);
  }

  static inline std::atomic<PageAccessCounter*> instance_ = nullptr;

  const std::size_t page_size_ = get_page_size();
  const std::size_t size_;
  const std::size_t max_count_;
  char* const bytes_;
  std::atomic<std::size_t> count_ = 0;
  std::array<char*, 4> accessible_pages_{};
  struct sigaction previous_segv_action_{}, previous_bus_action_{};
};

}  // namespace tl::test
