// The part of HIP and hiprtc that is called, for cffi. Each returns 0 or an error code.

int hipGetDeviceCount(int *count);
int hipGetDevice(int *device);
int hipSetDevice(int device);
int hipDeviceGetName(char *name, int size, int device);
int hipDeviceComputeCapability(int *major, int *minor, int device);
int hipDeviceTotalMem(size_t *bytes, int device);
int hipDeviceSynchronize(void);
int hipRuntimeGetVersion(int *version);
int hipGetLastError(void);
const char *hipGetErrorName(int error);
int hipMalloc(void **buffer, size_t size);
int hipFree(void *buffer);
int hipMemcpyHtoD(void *buffer, void *host, size_t size);
int hipMemcpyDtoH(void *host, void *buffer, size_t size);
int hipMemcpyDtoDAsync(void *target, void *source, size_t size, void *stream);
int hipHostMalloc(void **host, size_t size, unsigned flags);
int hipHostGetDevicePointer(void **buffer, void *host, unsigned flags);
int hipStreamSynchronize(void *stream);
int hipStreamWaitEvent(void *stream, void *event, unsigned flags);
int hipEventCreateWithFlags(void **event, unsigned flags);
int hipEventRecord(void *event, void *stream);
int hipEventQuery(void *event);
int hipEventDestroy(void *event);
int hipModuleLoadData(void **module, const void *image);
int hipModuleUnload(void *module);
int hipModuleGetFunction(void **function, void *module, const char *name);
int hipModuleLaunchKernel(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                          unsigned block_x, unsigned block_y, unsigned block_z,
                          unsigned shared_bytes, void *stream, void **parameters, void **extra);

int hiprtcVersion(int *major, int *minor);
