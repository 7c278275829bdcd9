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
int hipModuleLoadData(void **module, const void *image);
int hipModuleGetFunction(void **function, void *module, const char *name);
int hipModuleLaunchKernel(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                          unsigned block_x, unsigned block_y, unsigned block_z,
                          unsigned shared_bytes, void *stream, void **parameters, void **extra);

int hiprtcVersion(int *major, int *minor);
int hiprtcCreateProgram(void **program, const char *source, const char *name, int header_count,
                        const char **headers, const char **header_names);
int hiprtcCompileProgram(void *program, int option_count, const char **options);
int hiprtcGetProgramLogSize(void *program, size_t *size);
int hiprtcGetProgramLog(void *program, char *log);
int hiprtcGetCodeSize(void *program, size_t *size);
int hiprtcGetCode(void *program, char *code);
int hiprtcDestroyProgram(void **program);
