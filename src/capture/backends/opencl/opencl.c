#include "capture/backends/opencl/opencl.h"

cl_icd_dispatch opencl;
pthread_mutex_t opencl_lock = PTHREAD_MUTEX_INITIALIZER;
