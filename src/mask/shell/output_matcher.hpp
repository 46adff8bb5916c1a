#pragma once

#include <string_view>

#include "mask/findings.hpp"
#include "mask/shell/output_item.hpp"

namespace tl::mask::shell {

/// Finds the secret `items` in `output`. `call` is the text from which they were predicted, and the names of
/// the findings are views of it or of `output`. Finds nothing if `output` contains a marker.
void find_predicted_secrets(const OutputItems& items, std::string_view call, std::string_view output,
                            SecretFindings& findings);

}  // namespace tl::mask::shell
