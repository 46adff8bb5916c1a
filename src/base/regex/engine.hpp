#pragma once

#include <cstddef>
#include <string_view>

#include "base/regex/regex.hpp"

namespace tl::regex {

/// The interface of the RE2 module. RE2 depends on about 70 shared libraries, and linking them would double
/// the startup time, so the module is loaded on first use.
class Engine {
 public:
  virtual ~Engine() = default;
  /// Returns the compile error, or an empty string.
  [[nodiscard]] virtual std::string_view get_error() const = 0;
  /// `match` may be null.
  virtual bool find(std::string_view text, std::size_t start_offset, Match* match) const = 0;
};

}  // namespace tl::regex

/// The module's entry point. The caller owns the result.
extern "C" tl::regex::Engine* tl_regex_compile(const char* pattern, std::size_t size,
                                               bool should_ignore_case);
