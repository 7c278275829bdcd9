// Applies relu to a matrix and sums its rows. docs/c-library.md says how to build it.
#include <stdio.h>
#include <string.h>

#include "rlxops.h"

int main(void) {
    if (strcmp(rlx_build_hash(), RLX_BUILD_HASH)) return 2;  // Built from another spec.

    float x[2][3] = {{-1, 2, 3}, {4, -5, 6}}, sums[2];
    rlx_array in = {x, RLX_FLOAT32, 0, 2, (int64_t[]){2, 3}, (int64_t[]){12, 4}};
    rlx_array out = {sums, RLX_FLOAT32, 0, 2, (int64_t[]){2, 1}, (int64_t[]){4, 4}};

    int status = rlx_unary_dense(RLX_ACTIVATION_RELU_FIRST_RELU, RLX_FLOAT32, x, x, 6);
    if (status == RLX_OK) status = rlx_reduce(RLX_REDUCE_DEFAULT_SUM, &in, &out);
    if (status != RLX_OK) {
        fprintf(stderr, "%s\n", rlx_status_text(status));
        return 1;
    }
    printf("%g %g\n", sums[0], sums[1]);  // 5 10
}
