#pragma once

namespace tl {
struct Settings;
}
namespace tl::storage {
class Writer;
}

// The interface of `operations::propagate_secrets`, which needs the caches and is therefore in a later
// library.
namespace tl::ingest {

class SecretRegistry;

using PropagateFunction = bool (*)(storage::Writer&, SecretRegistry&, const Settings&);

}  // namespace tl::ingest
