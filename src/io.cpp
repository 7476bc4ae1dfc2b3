// The readers' and writers' part of the optional library of instantiations.
#include "snapml/io/load.hpp"
#include "snapml/io/save.hpp"

namespace snapml {

template Dataset<float> load(const FileBytes&, const LoadOptions&);
template Dataset<double> load(const FileBytes&, const LoadOptions&);
template void write(const Dataset<float>&, const ByteSink&, FileFormat, int, Communicator*);
template void write(const Dataset<double>&, const ByteSink&, FileFormat, int, Communicator*);

}  // namespace snapml
