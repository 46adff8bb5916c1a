#include "base/term/terminal.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <utility>

#include "base/process.hpp"
#include "base/text.hpp"

namespace tl::term {

Terminal Terminal::detect(std::FILE* stream) {
  const int fd = ::fileno(stream);
  if (::isatty(fd) == 0) return {};
  winsize size{};
  const int terminal_width = ::ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
  const std::int64_t width_override = parse_integer(get_env("COLUMNS")).value_or(0);
  return {.is_interactive = true,
          .has_colour = get_env("NO_COLOR").empty() && get_env("TERM") != "dumb",
          .width = static_cast<std::size_t>(width_override > 0 ? width_override : terminal_width)};
}

std::string Terminal::apply_style(Style style, std::string_view text) const {
  static constexpr std::array kSgrCodes{"", "1", "2", "31", "32", "33", "34", "35", "36", "1;31"};
  if (!has_colour || style == Style::plain || text.empty()) return std::string(text);
  return concat({"\x1b[", kSgrCodes[std::to_underlying(style)], "m", text, "\x1b[0m"});
}

}  // namespace tl::term
