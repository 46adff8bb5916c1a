#include "query/filter.hpp"

#include "base/error.hpp"
#include "base/format.hpp"
#include "query/period.hpp"

namespace tl::query {

void ListFilter::set_time_range(const std::optional<std::string>& since_text,
                                const std::optional<std::string>& until_text) {
  const Millis current_time = now();
  if (since_text) since = parse_period(*since_text, current_time).begin;
  if (until_text) until = parse_period(*until_text, current_time).end;
  if (since_text && until_text && *since >= *until) {
    throw Error(tl::format("since '{}' is later than until '{}'", *since_text, *until_text));
  }
}

}  // namespace tl::query
