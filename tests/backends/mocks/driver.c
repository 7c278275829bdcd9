// A mock of libcuda and libamdhip64 on host memory. A module's image is an `image` struct.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "streams.h"

enum { OUT_OF_MEMORY = 2, NOT_CURRENT = 201, NOT_FOUND = 500, GROUP_SIZE = 256, DEVICES = 2 };

typedef struct {
    void (*launch)(int opcode, void **buffers, const void *arguments, unsigned groups);
    int64_t opcode, buffers, written, argument_bytes;
} image;

// A line for each call that uses the device, with a launch's stream.
char mock_calls[1 << 16];
int mock_records;

static void note(const char *call, intptr_t stream) {
    const size_t used = strlen(mock_calls);
    if (mock_records) snprintf(mock_calls + used, sizeof mock_calls - used, stream < 0 ? "%s\n" : "%s on %d\n", call, (int)stream);
}

// The second device is the one under test, so the driver must make it current.
static __thread intptr_t current, earlier;
#define ON_DEVICE if (current != 1) return NOT_CURRENT; note(__func__, -1)

int mock_release = 13000, mock_capability = 86, mock_runs_kernels = 1;

int mock_current(void) { return (int)current; }

static int init(unsigned flags) { return flags; }
static int count(int *result) { *result = DEVICES; return 0; }
static int driver_version(int *release) { *release = mock_release; return 0; }
static int get(int *device, int index) { *device = index; return 0; }
static int name(char *text, int size, int device) { snprintf(text, size, "Mock %d", device); return 0; }
static int total(size_t *bytes, int device) { *bytes = (size_t)1 << (30 + device); return 0; }
static int retain(intptr_t *context, int device) { *context = device; return 0; }
static int push(intptr_t context) { earlier = current; current = context; return 0; }
static int pop(intptr_t *context) { *context = current; current = earlier; return 0; }
static int wait_for(intptr_t stream) { ON_DEVICE; host_waits(stream); return 0; }
static int wait(void) { for (int index = 1; index < STREAMS; index++) wait_for(index); return wait_for(0); }
static int copy(void *to, const void *from, size_t size) { ON_DEVICE; memcpy(to, from, size); mock_copies++; return 0; }
static int upload(void *to, const void *from, size_t size) { touch(1, to, 1); return copy(to, from, size); }
static int download(void *to, const void *from, size_t size) { touch(1, from, 0); host_waits(0); return copy(to, from, size); }

static int copy_on_device(char *to, const char *from, size_t size, intptr_t stream) {
    if (holder(to) != holder(to + size - 1) || holder(from) != holder(from + size - 1)) return 1;
    touch(stream_index(stream), from, 0);
    touch(stream_index(stream), to, 1);
    return copy(to, from, size);
}

static int release(void *buffer) {
    ON_DEVICE;
    touch(HOST, buffer, 1);
    holder(buffer)->size = 0;
    free(buffer);
    return 0;
}

static int new_event(moment **event, unsigned flags) { ON_DEVICE; *event = calloc(1, sizeof(moment)); mock_events++; return 0; }
static int destroy_event(moment *event) { free(event); mock_events--; return 0; }
static int record(moment *event, intptr_t stream) { ON_DEVICE; *event = clocks[stream_index(stream)]; return 0; }
static int wait_event(intptr_t stream, moment *event, unsigned flags) { ON_DEVICE; join(&clocks[stream_index(stream)], event); return flags; }
static int query(moment *event) { note(__func__, -1); return follows(&clocks[HOST], event) ? 0 : NOT_READY; }

static int record_all(intptr_t context, moment *event) {
    note(__func__, -1);
    if (mock_release < 12050) return NOT_FOUND;
    for (int index = 0; index < STREAMS; index++) join(event, &clocks[index]);
    return context == 1 ? 0 : NOT_CURRENT;
}

static int all_wait(intptr_t context, moment *event) {
    note(__func__, -1);
    if (mock_release < 12050) return NOT_FOUND;
    for (int index = 1; index < STREAMS; index++) join(&clocks[index], event);
    return context == 1 ? 0 : NOT_CURRENT;
}

static int attribute(int *value, int key, int device) {
    enum { MAX_GRID_DIM_X = 5, CAPABILITY_MAJOR = 75, CAPABILITY_MINOR = 76 };
    *value = key == MAX_GRID_DIM_X ? INT32_MAX : key == CAPABILITY_MAJOR ? mock_capability / 10 : mock_capability % 10;
    return key == MAX_GRID_DIM_X || key == CAPABILITY_MAJOR || key == CAPABILITY_MINOR ? 0 : 1;
}

static int allocate(void **buffer, size_t size) {
    ON_DEVICE;
    return size < 1 << 24 && (*buffer = mock_allocate(size)) ? 0 : OUT_OF_MEMORY;
}

static int allocate_on_host(void **host, size_t size, unsigned flags) { ON_DEVICE; *host = malloc(size); return !(flags & 2); }
static int as_buffer(void **buffer, void *host, unsigned flags) { *buffer = host; return flags; }

static int load(image **module, const void *bytes) {
    ON_DEVICE;
    *module = memcpy(malloc(sizeof(image)), bytes, sizeof(image));
    mock_modules++;
    return 0;
}

static int unload(image *module) {
    ON_DEVICE;
    mock_races += !follows(&clocks[HOST], &clocks[1]);
    mock_modules--;
    free(module);
    return 0;
}

static int find(image **function, image *module, const char *entry_point) {
    *function = module;
    return strcmp(entry_point, "compute") ? NOT_FOUND : 0;
}

static int launch(const image *kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                  unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                  void *stream, void **parameters, void **extra) {
    if (current != 1) return NOT_CURRENT;
    if (grid_y * grid_z * block_y * block_z != 1 || block_x != GROUP_SIZE || shared_bytes) return 1;
    void *buffers[kernel->buffers], *arguments;
    if (parameters) {
        for (int index = 0; index < kernel->buffers; index++) buffers[index] = *(void **)parameters[index];
        arguments = parameters[kernel->buffers];
    } else {
        const size_t size = kernel->buffers * sizeof(void *);
        if (extra[0] != (void *)1 || extra[2] != (void *)2 || extra[4] != (void *)3) return 1;
        if (*(size_t *)extra[3] != size + kernel->argument_bytes) return 1;
        memcpy(buffers, extra[1], size);
        arguments = (char *)extra[1] + size;
    }
    for (int index = 0; index < kernel->buffers; index++) touch(stream_index((intptr_t)stream), buffers[index], index < kernel->written);
    note("launch", (intptr_t)stream);
    if (mock_runs_kernels) kernel->launch((int)kernel->opcode, buffers, arguments, grid_x);
    return 0;
}

// Each function's name, the suffix of its symbol, and what stands for it here.
#define CUDA(X) \
    X(cuInit, , init) X(cuDeviceGetCount, , count) X(cuDeviceGet, , get) \
    X(cuDeviceGetName, , name) X(cuDeviceTotalMem, _v2, total) X(cuDeviceGetAttribute, , attribute) \
    X(cuDevicePrimaryCtxRetain, , retain) X(cuCtxPushCurrent, _v2, push) X(cuCtxPopCurrent, _v2, pop) \
    X(cuStreamSynchronize, , wait_for) X(cuMemAlloc, _v2, allocate) X(cuMemFree, _v2, release) \
    X(cuMemcpyHtoD, _v2, upload) X(cuMemcpyDtoH, _v2, download) X(cuModuleLoadData, , load) \
    X(cuModuleGetFunction, , find) X(cuLaunchKernel, , launch) X(cuMemcpyDtoDAsync, _v2, copy_on_device) \
    X(cuEventCreate, , new_event) X(cuEventRecord, , record) X(cuEventDestroy, _v2, destroy_event) \
    X(cuEventQuery, , query) X(cuCtxRecordEvent, , record_all) X(cuStreamWaitEvent, , wait_event) \
    X(cuCtxWaitEvent, , all_wait) X(cuModuleUnload, , unload) X(cuDriverGetVersion, , driver_version) \
    X(cuCtxSynchronize, , wait) X(cuMemHostAlloc, , allocate_on_host) X(cuMemHostGetDevicePointer, _v2, as_buffer)
#define EXPORT(symbol, function) extern __typeof(function) symbol __attribute__((alias(#function)));
#define SYMBOL(name, suffix, function) EXPORT(name##suffix, function)
#define ENTRY(name, suffix, function) {#name, function},

// Early releases of cuda-bindings look symbols up, and later ones ask the function below.
CUDA(SYMBOL)

int cuGetProcAddress_v2(const char *symbol, void **function, int version, uint64_t flags, int *status) {
    static const struct { const char *name; void *function; } table[] = {
        CUDA(ENTRY) {"cuGetProcAddress", cuGetProcAddress_v2}};
    *function = NULL;
    for (size_t index = 0; index < sizeof table / sizeof *table; index++)
        if (!strcmp(table[index].name, symbol)) *function = table[index].function;
    if (status) *status = !*function;
    return 0;
}

EXPORT(hipGetDeviceCount, count)
EXPORT(hipDeviceGetName, name)
EXPORT(hipDeviceTotalMem, total)
EXPORT(hipDeviceSynchronize, wait)
EXPORT(hipMalloc, allocate)
EXPORT(hipFree, release)
EXPORT(hipMemcpyHtoD, upload)
EXPORT(hipMemcpyDtoH, download)
EXPORT(hipMemcpyDtoDAsync, copy_on_device)
EXPORT(hipHostMalloc, allocate_on_host)
EXPORT(hipHostGetDevicePointer, as_buffer)
EXPORT(hipStreamSynchronize, wait_for)
EXPORT(hipStreamWaitEvent, wait_event)
EXPORT(hipEventCreateWithFlags, new_event)
EXPORT(hipEventRecord, record)
EXPORT(hipEventQuery, query)
EXPORT(hipEventDestroy, destroy_event)
EXPORT(hipModuleLoadData, load)
EXPORT(hipModuleUnload, unload)
EXPORT(hipModuleGetFunction, find)
EXPORT(hipModuleLaunchKernel, launch)
int hipGetDevice(int *device) { *device = (int)current; return 0; }
int hipSetDevice(int device) { current = device; return 0; }
int hipGetLastError(void) { return 0; }
int hipDeviceComputeCapability(int *major, int *minor, int device) { *major = 9; *minor = device; return 0; }
const char *hipGetErrorName(int error) { return error == OUT_OF_MEMORY ? "hipErrorOutOfMemory" : "other"; }
