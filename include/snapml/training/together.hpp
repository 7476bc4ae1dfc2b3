// What every fit does so that several ranks can make it together.
#pragma once

#include <string>
#include <vector>

#include "snapml/comm/collectives.hpp"
#include "snapml/core/parameters.hpp"
#include "snapml/io/checksum.hpp"

namespace snapml::detail {

/// Each as its name, a space and its value.
template <class Parameters>
std::vector<std::string> list_settings(const Parameters& parameters) {
  std::vector<std::string> settings;
  for (const ParameterDescription& parameter : describe_parameters(parameters))
    settings.push_back(concat(parameter.name, " ", parameter.value));
  return settings;
}

[[gnu::cold]] inline void check_same_settings(Communicator& ranks,
                                              const std::vector<std::string>& own) {
  std::vector<std::string> first = own;
  adopt_first(ranks, first);
  for (std::size_t i = 0; i < std::min(own.size(), first.size()); ++i) {
    if (own[i] != first[i])
      fail<ParameterError>("the parameters differ: rank 0 has ", first[i], ", and rank ",
                           ranks.rank(), " has ", own[i]);
  }
}

template <class Model>
std::uint64_t hash_model(const Model& model) {
  std::uint64_t hash = 0;
  const auto add = [&](std::string_view bytes) { hash = checksum(bytes, hash); };
  ByteWriter writer(add);
  writer(model);
  add(writer.take());
  return hash;
}

/// `model` may be null.
template <class Model>
void check_same_model(Communicator& ranks, const Model* model) {
  if (ranks.size() == 1) return;
  const auto hashes = gather_values(ranks, model != nullptr ? hash_model(*model) : 0);
  if (hashes[ranks.rank()] != hashes[0])
    fail<ParameterError>("rank ", ranks.rank(), " has another model than rank 0");
}

/// Calls `train` with this rank's share of the backend. An error on any rank is thrown on all.
template <class Backend, class Parameters, class Train>
auto train_together(const Backend& backend, Communicator* communicator,
                    const Parameters& parameters, const Train& train) {
  Communicator& ranks = or_self(communicator);
  return make_together(ranks, [&] {
    if (ranks.size() > 1) check_same_settings(ranks, list_settings(parameters));
    return train(backend.for_rank(ranks.node()));
  });
}

}  // namespace snapml::detail
