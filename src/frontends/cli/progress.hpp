#pragma once

#include <functional>

#include "base/progress_callback.hpp"
#include "base/term/progress_bar.hpp"

namespace tl::cli {

/// Returns a callback that updates `progress_bar`, which must outlive it.
inline ProgressCallback make_progress_callback(term::ProgressBar& progress_bar) {
  return std::bind_front(&term::ProgressBar::update, &progress_bar);
}

}  // namespace tl::cli
