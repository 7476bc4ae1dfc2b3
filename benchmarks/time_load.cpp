// Prints the seconds that snapml::load takes on a file once the process is warm, for the race.

#include <iostream>
#include <string>

#include "snapml/core/progress.hpp"
#include "snapml/io/load.hpp"

int main(int count, char** arguments) try {
  if (count != 3) throw snapml::Error("usage: time_load FILE THREADS");
  const snapml::LoadOptions options{.threads = std::stoi(arguments[2])};
  const auto time = [&]<class Scalar>(Scalar /*tag*/) {
    snapml::load<Scalar>(arguments[1], options);
    const snapml::detail::Stopwatch clock;
    const auto data = snapml::load<Scalar>(arguments[1], options);
    std::cout << clock.seconds() << '\n';
  };
  // Text is read as floats, and a snap file as it is.
  snapml::detail::snap_scalar_bytes(snapml::FileBytes::open(arguments[1])) == 8 ? time(0.0)
                                                                                : time(0.0F);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
