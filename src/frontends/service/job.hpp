#pragma once

#include <map>
#include <string>

#include "storage/layout.hpp"

namespace tl::service {

/// The executable and environment that run `stream --json` with the configuration of this process, from any
/// working directory.
struct ServiceJob {
  std::string executable_path;
  /// All environment variables that the stream reads. An empty value means that the variable must not be
  /// inherited from the service manager.
  std::map<std::string, std::string> environment_variables;

  /// Throws `Error` if a value contains a control character or invalid UTF-8.
  static ServiceJob from_current_process(const storage::Layout& layout);
};

}  // namespace tl::service
