// Included by kernels.hpp.

#include "snapml/backend/cpu/dense_kernels.inl"
#include "snapml/backend/cpu/gradient_kernels.inl"
#include "snapml/backend/cpu/loss_kernels.inl"
#include "snapml/backend/cpu/scan_kernels.inl"
