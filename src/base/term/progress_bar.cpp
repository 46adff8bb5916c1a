#include "base/term/progress_bar.hpp"

#include <algorithm>
#include <utility>

#include "base/format.hpp"
#include "base/term/text.hpp"
#include "base/text.hpp"

namespace tl::term {
namespace {

constexpr Millis kRedrawInterval = 100;
constexpr std::size_t kBarWidth = 30;

}  // namespace

ProgressBar::ProgressBar(std::string label) : label_(std::move(label)) {}

void ProgressBar::update(std::uint64_t done, std::uint64_t total) {
  if (!terminal_.is_interactive || total == 0) return;
  const std::scoped_lock lock(mutex_);
  const Millis time = monotonic_now();
  if (time - last_draw_time_ < kRedrawInterval) return;
  last_draw_time_ = time;
  const double fraction = std::min(1.0, static_cast<double>(done) / static_cast<double>(total));
  std::string bar_text = render_bar(fraction, kBarWidth);
  bar_text.append(kBarWidth - get_display_width(bar_text), ' ');
  const std::string line =
      truncate_end(tl::format("{} {:3}% [{}] {} s", label_, static_cast<int>(fraction * 100), bar_text,
                              (time - start_time_) / kSecond),
                   terminal_.width - 1);
  drawn_width_ = get_display_width(line);
  write_text(stderr, '\r' + line);
}

void ProgressBar::clear() {
  const std::scoped_lock lock(mutex_);
  if (drawn_width_ > 0)
    write_text(stderr, concat({"\r", std::string(std::exchange(drawn_width_, 0), ' '), "\r"}));
}

}  // namespace tl::term
