#pragma once

// CMake and the Python package read the version from this line.
#define SNAPML_VERSION "0.1.0"
