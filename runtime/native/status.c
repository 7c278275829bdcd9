// What the library says about itself.
#include "rlxops.h"

const char *rlx_build_hash(void) { return RLX_BUILD_HASH; }

const char *rlx_status_text(int status) {
    switch (status) {
        case RLX_OK: return "no error";
        case RLX_ERROR_OPCODE: return "no op has this id in the call's scheme";
        case RLX_ERROR_DTYPE: return "the op is not defined on these dtypes";
        case RLX_ERROR_SHAPE: return "the shapes do not fit together";
        case RLX_ERROR_PARAMS: return "the op has another number of params";
        case RLX_ERROR_EMPTY: return "the op has no result for zero elements";
        case RLX_ERROR_WINDOW: return "a window is malformed or holds no input";
        case RLX_ERROR_MEMORY: return "out of memory";
        case RLX_ERROR_ISA: return "this CPU or build has no such instruction set";
        case RLX_ERROR_ARGUMENT: return "a pointer is null or a number is out of range";
        case RLX_ERROR_INTERRUPTED: return "the call was interrupted";
        case RLX_ERROR_PLACE:
            return "a target or another place is out of range: it is negative, or not less than "
                   "the length of its row";
        default: return "unknown status";
    }
}
