// A checkpoint says which fit it belongs to, and then holds what that fit's trainer has learnt.
#pragma once

#include <string>
#include <vector>

#include "snapml/io/sealed_file.hpp"

namespace snapml::detail {

struct FitIdentity {
  /// Such as "boosting classifier".
  std::string model;
  /// Each as its name, a space and its value.
  std::vector<std::string> settings;
  std::uint64_t data_hash = 0;

  template <class Archive, class Self>
  static void transfer(Archive& archive, Self& self) {
    archive(self.model, self.settings, self.data_hash);
  }
};

/// A checkpoint whose checksums have been verified.
class CheckpointFile {
 public:
  FitIdentity identity;

  explicit CheckpointFile(FileBytes bytes)
      : file_(std::move(bytes), checkpoint_file),
        body_(file_.verified(0, file_.size()), file_.name(), file_.version()) {
    body_(identity);
  }

  [[gnu::cold]] void check_is_of(const FitIdentity& fit) const {
    const auto refuse = [&](const auto&... difference) {
      fail<FileError>(file_.name(), " is a checkpoint of another fit: ", difference...,
                      ". Remove it, or name another file");
    };
    if (identity.model != fit.model) refuse("that was of a ", quote(identity.model));
    // A parameter that is newer than the checkpoint is not in it.
    for (const std::string& setting : identity.settings) {
      if (std::count(fit.settings.begin(), fit.settings.end(), setting) == 0)
        refuse("that had ", quote(setting));
    }
    if (identity.data_hash != fit.data_hash) refuse("that had other data");
  }

  template <class... State>
  void read(FunctionRef<bool()> is_sound, State&... state) {
    body_(state...);
    if (!body_.at_end() || !is_sound()) file_.refuse("its parts do not fit together");
  }

 private:
  SealedFile file_;
  ByteReader body_;
};

}  // namespace snapml::detail
