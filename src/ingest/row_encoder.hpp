#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "config/settings/settings.hpp"
#include "ingest/field_masker.hpp"
#include "ingest/secrets/registry.hpp"
#include "model/event.hpp"
#include "storage/row_buffer.hpp"

namespace tl::ingest {

/// The number of masked values, indexed by `mask::MarkerClass`.
using MaskCounts = std::array<std::uint64_t, mask::kMarkerClassNames.size()>;

/// Masks events and serializes them as lake rows. Use one instance per thread.
class RowEncoder {
 public:
  RowEncoder(const Settings& settings, const SecretRegistry& registry);

  /// `event` belongs to `batch`, and its `usage` is the increase to store.
  void encode(const model::Event& event, const model::EventBatch& batch,
              const std::optional<Sha256>& stem_hash, storage::RowBuffer& rows);

  /// Finds the secrets of an event that is stored under the session from which `event.session` was forked.
  void find_inherited_secrets(const model::Event& event);

  /// Returns the counts since the last call.
  MaskCounts take_mask_counts();
  /// Returns the values with a scope that were found since the last call.
  std::vector<FoundSecret> take_found_secrets();

 private:
  mask::MaskResult mask_text(const model::Event& event, std::string_view runtime);
  mask::MaskedText record_hits(const mask::MaskResult& result);
  mask::MaskedText mask_value(std::string_view text, std::string_view name = {});
  void add_extra(const model::ExtraField& extra);
  void add_nested_value(json::Value value, std::string_view name, int level);

  // Each field has its own masker, because a result is valid only until its masker's next call.
  mask::Masker text_masker_, value_masker_;
  FieldMasker machine_masker_, session_masker_, agent_masker_, project_masker_, cwd_masker_, tool_masker_,
      model_masker_, kind_masker_;
  const Settings& settings_;
  const SecretRegistry& registry_;
  std::string runtime_, session_;  // The input of `session_key_`.
  storage::SessionKey session_key_ = 0;
  std::vector<FoundSecret> found_secrets_;

  json::Parser parser_;
  model::MaskedJsonBuilder extra_;
  model::HitList hits_;
  MaskCounts mask_counts_{};
};

}  // namespace tl::ingest
