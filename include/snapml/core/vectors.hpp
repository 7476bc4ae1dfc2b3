// The compiler's 16-byte vectors, which every processor that we run on has. They are declared here
// because nvcc drops the attribute from an alias inside a function.
#pragma once

#include <cstdint>

namespace snapml::detail {

using Chars [[gnu::vector_size(16)]] = char;
using SixteenBytes [[gnu::vector_size(16)]] = unsigned char;
using Shorts [[gnu::vector_size(16)]] = short;
using UnsignedShorts [[gnu::vector_size(16)]] = unsigned short;
using Int32s [[gnu::vector_size(16)]] = std::int32_t;
using Int64s [[gnu::vector_size(16)]] = std::int64_t;
using Floats [[gnu::vector_size(16)]] = float;
using Doubles [[gnu::vector_size(16)]] = double;

}  // namespace snapml::detail
