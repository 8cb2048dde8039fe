/* Kernels with the calling convention of TVM's graph executor, whose compiler is no longer
 * published. Like generated ones, they check their arguments and get threads and memory from the
 * host. */
/* NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): TVM's names. */
#include <dlpack/dlpack.h>
#include <math.h>

typedef struct {
  void* barrier;
  int32_t tasks;
} Group;

void* __tvm_module_ctx;
void (*__TVMAPISetLastError)(const char* message);
void* (*__TVMBackendAllocWorkspace)(int device, int index, uint64_t bytes, int code, int bits);
int (*__TVMBackendFreeWorkspace)(int device, int index, void* data);
int (*__TVMBackendParallelLaunch)(int (*task)(int, Group*, void*), void* data, int tasks);
int (*__TVMBackendParallelBarrier)(int id, Group* group);
int (*__TVMBackendGetFuncFromEnv)(void* module, const char* name, void** function);

#ifdef PACKED_MODULE
const char __tvm_dev_mblob[] = "\0\0\0\0\0\0\0\0" PACKED_MODULE;
#endif
/* NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming) */

static int fail(const char* message) {
  __TVMAPISetLastError(message);
  return -1;
}

static int check(DLTensor** tensors, const int* codes, int count, int expected, int rank) {
  if (count != expected) return fail("wrong number of arguments");
  for (int i = 0; i < count; ++i) {
    const DLTensor* tensor = tensors[i];
    if (codes[i] != 7 || tensor->device.device_type != kDLCPU) return fail("not a CPU tensor");
    if (tensor->ndim != rank || tensor->strides || tensor->byte_offset) return fail("wrong layout");
    if ((uintptr_t)tensor->data % 128 != 0) return fail("not aligned");
  }
  return 0;
}

static int64_t share(int64_t count, int id, const Group* group) {
  return count * id / group->tasks;
}

static int dense_rows(int id, Group* group, void* data) {
  DLTensor** tensors = data;
  const int64_t rows = tensors[0]->shape[0];
  const int64_t depth = tensors[0]->shape[1];
  const int64_t width = tensors[1]->shape[1];
  float* restrict sums = __TVMBackendAllocWorkspace(kDLCPU, 0, 4 * width, kDLFloat, 32);
  if (sums == NULL) return -1;
  for (int64_t row = share(rows, id, group); row < share(rows, id + 1, group); ++row) {
    const float* x = (float*)tensors[0]->data + row * depth;
    if (isnan(x[0])) return fail("a row starts with NaN");
    for (int64_t j = 0; j < width; ++j) sums[j] = 0;
    for (int64_t k = 0; k < depth; ++k) {
      const float* weights = (float*)tensors[1]->data + k * width;
      for (int64_t j = 0; j < width; ++j) sums[j] += x[k] * weights[j];
    }
    float* y = (float*)tensors[2]->data + row * width;
    for (int64_t j = 0; j < width; ++j) y[j] = sums[j] > 0 ? sums[j] : 0;
  }
  return __TVMBackendFreeWorkspace(kDLCPU, 0, sums);
}

/* relu(x @ w) */
int dense(DLTensor** tensors, const int* codes, int count) {
  if (check(tensors, codes, count, 3, 2) != 0) return -1;
  return __TVMBackendParallelLaunch(dense_rows, tensors, 0);
}

/* Each task reads what the others wrote before the barrier. */
static int mirror_part(int id, Group* group, void* data) {
  DLTensor** tensors = data;
  const int64_t size = tensors[0]->shape[0];
  float* doubled = tensors[1]->data;
  const int64_t begin = share(size, id, group);
  const int64_t end = share(size, id + 1, group);
  for (int64_t i = begin; i < end; ++i) doubled[i] = 2 * ((float*)tensors[0]->data)[i];
  if (__TVMBackendParallelBarrier(id, group) != 0) return -1;
  for (int64_t i = begin; i < end; ++i) ((float*)tensors[2]->data)[i] = doubled[size - 1 - i];
  return 0;
}

/* 2 * x, and the same backwards. It takes vectors. */
int mirror(DLTensor** tensors, const int* codes, int count) {
  if (check(tensors, codes, count, 3, 1) != 0) return -1;
  return __TVMBackendParallelLaunch(mirror_part, tensors, 0);
}

/* For int64: 3 * x, and whether x is odd. */
int triple(DLTensor** tensors, const int* codes, int count) {
  if (check(tensors, codes, count, 3, 1) != 0) return -1;
  if (tensors[2]->dtype.code != kDLUInt || tensors[2]->dtype.bits != 1) return fail("not a bool");
  for (int64_t i = 0; i < tensors[0]->shape[0]; ++i) {
    const int64_t x = ((int64_t*)tensors[0]->data)[i];
    ((int64_t*)tensors[1]->data)[i] = 3 * x;
    ((uint8_t*)tensors[2]->data)[i] = x % 2 != 0;
  }
  return 0;
}

static int tell_tasks(int id, Group* group, void* count) {
  if (id == 0) *(float*)count = (float)group->tasks;
  return 0;
}

int count_tasks(DLTensor** tensors) {
  return __TVMBackendParallelLaunch(tell_tasks, tensors[1]->data, 0);
}

int call_out(void) {
  void* function = NULL;
  return __TVMBackendGetFuncFromEnv(__tvm_module_ctx, "tvm.contrib.cblas.matmul", &function);
}
