// librlxops: the ops of the spec on the CPU. This is the one header that a C or C++ program needs.
//
// It includes two generated headers: rlx_ops.h for the ids, and rlx_abi.h for the functions, each
// with its contract. Every function may be called from any thread, and in the child of a fork.
#ifndef RLXOPS_H
#define RLXOPS_H

#include "rlx_hash.h"
#include "rlx_ops.h"

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)
#include "rlx_abi.h"
#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
