#include "operations/publish/destination.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace tl::publishing {

std::unique_ptr<Destination> Destination::from_address(std::string_view address) {
  if (address.starts_with("s3://")) return make_s3_destination(address);
  // Omit `address` from the message, because a URL can contain a password.
  if (trim(address).empty() || address.contains("://") || address.starts_with("s3:"))
    throw Error("the destination must be a directory, or an address such as s3://BUCKET/PREFIX");
  return make_directory_destination(address);
}

}  // namespace tl::publishing
