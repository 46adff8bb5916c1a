#include "base/stop_signal.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <tuple>

#include "base/error.hpp"

namespace tl {
namespace {

std::atomic<StopSignal*> installed_instance = nullptr;

}  // namespace

StopSignal& StopSignal::get_instance() {
  static StopSignal signal;
  return signal;
}

StopSignal::StopSignal() {
  if (::pipe(pipe_fds_) != 0) throw IoError("create", "a pipe", errno);
  for (const int pipe_fd : pipe_fds_) ::fcntl(pipe_fd, F_SETFD, FD_CLOEXEC);
  installed_instance = this;
  struct sigaction action{};
  action.sa_handler = [](int) { installed_instance.load()->request_stop(); };
  action.sa_flags = SA_RESTART;
  ::sigaction(SIGINT, &action, nullptr);
  ::sigaction(SIGTERM, &action, nullptr);
  // Leave SIGHUP ignored under `nohup`.
  struct sigaction previous_action{};
  ::sigaction(SIGHUP, nullptr, &previous_action);
  if (previous_action.sa_handler != SIG_IGN) ::sigaction(SIGHUP, &action, nullptr);
}

void StopSignal::request_stop() {
  // One byte always fits in the empty pipe.
  if (!is_requested_.exchange(true)) std::ignore = ::write(pipe_fds_[1], "", 1);
}

}  // namespace tl
