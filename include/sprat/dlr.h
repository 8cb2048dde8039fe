/* The C interface of DLR, on top of Sprat. Link with libdlr.so. C99.
 *
 * Rules that hold for every call:
 * - It returns 0, or -1 after which DLRGetLastError() names the cause.
 * - It takes the address of a handle. One thread at a time may use a handle.
 * - Strings belong to the library. Sizes count elements, and an unknown size is -1.
 * - A device type is DLPack's: 1 for the CPU, 2 for CUDA and 4 for OpenCL.
 * - Making a model is consent to run native code in its files. */
#ifndef SPRAT_DLR_H
#define SPRAT_DLR_H

/* NOLINTBEGIN(modernize-*,readability-identifier-naming): this header is C, with DLR's names. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define DLR_DLL __attribute__((visibility("default")))

/* The release of DLR whose interface this is. */
#define DLR_MAJOR 1
#define DLR_MINOR 10
#define DLR_PATCH 0
#define DLR_MAKE_VERSION(major, minor, patch) ((major)*10000 + (minor)*100 + (patch))
#define DLR_VERSION DLR_MAKE_VERSION(DLR_MAJOR, DLR_MINOR, DLR_PATCH)

#ifdef __cplusplus
extern "C" {
#endif

typedef void* DLRModelHandle;

/* The calling thread's last failure, in ASCII. */
DLR_DLL const char* DLRGetLastError(void);

DLR_DLL int GetDLRVersion(const char** version);

/* ---- Making a model ---- */

/* The path is a file or folder of any format that Sprat reads, or several joined by colons. */
DLR_DLL int CreateDLRModel(DLRModelHandle* handle, const char* path, int dev_type, int dev_id);

enum DLRModelElemType {
  HEXAGON_LIB,
  NEO_METADATA,
  TVM_GRAPH,
  TVM_LIB,
  TVM_PARAMS,
  RELAY_EXEC,
  TF2_SAVED_MODEL
};

/* One of a model's files. A graph or metadata in memory ends with a zero byte, and needs no
   size. */
typedef struct ModelElem {
  enum DLRModelElemType type;
  const char* path; /* null for a file in memory, which a library cannot be */
  const void* data;
  size_t data_size;
} DLRModelElem;

DLR_DLL int CreateDLRModelFromModelElem(DLRModelHandle* handle, const DLRModelElem* elements,
                                        size_t count, int dev_type, int dev_id);

/* The debug level is from 0 to 100. */
DLR_DLL int CreateDLRModelFromHexagon(DLRModelHandle* handle, const char* path, int debug_level);

/* Output j of each model is input j of the next. */
DLR_DLL int CreateDLRPipeline(DLRModelHandle* handle, int count, const char** paths, int dev_type,
                              int dev_id);

/* Also sets the handle to null. */
DLR_DLL int DeleteDLRModel(DLRModelHandle* handle);

/* Returns the device type that the model's .meta file names, or -1. Runs none of its code. */
DLR_DLL int GetDLRDeviceType(const char* path);

/* ---- Describing it ---- */

/* "treelite" for a forest, "hexagon", "pipeline", or else "tvm" if all sizes are fixed and
 * "relayvm" if not. */
DLR_DLL int GetDLRBackend(DLRModelHandle* handle, const char** name);

/* Whether the outputs have names: from a .meta file, or in a format that has them. */
DLR_DLL int GetDLRHasMetadata(DLRModelHandle* handle, bool* has_metadata);

DLR_DLL int GetDLRNumInputs(DLRModelHandle* handle, int* count);
DLR_DLL int GetDLRNumWeights(DLRModelHandle* handle, int* count);
DLR_DLL int GetDLRNumOutputs(DLRModelHandle* handle, int* count);

DLR_DLL int GetDLRInputName(DLRModelHandle* handle, int index, const char** name);
DLR_DLL int GetDLRWeightName(DLRModelHandle* handle, int index, const char** name);
DLR_DLL int GetDLROutputName(DLRModelHandle* handle, int index, const char** name);
DLR_DLL int GetDLROutputIndex(DLRModelHandle* handle, const char* name, int* index);

/* NumPy's name for the type. In a format that DLR did not load, the elements of a tensor that is
 * not float32 can be set or read only after its type has been asked for. */
DLR_DLL int GetDLRInputType(DLRModelHandle* handle, int index, const char** type);
DLR_DLL int GetDLROutputType(DLRModelHandle* handle, int index, const char** type);

/* A forest's output size is known once its input is set; any other that varies, after a run. */
DLR_DLL int GetDLRInputSizeDim(DLRModelHandle* handle, int index, int64_t* size, int* dim);
DLR_DLL int GetDLROutputSizeDim(DLRModelHandle* handle, int index, int64_t* size, int* dim);

/* These write `dim` sizes, and fail if that is no longer the number last given. */
DLR_DLL int GetDLRInputShape(DLRModelHandle* handle, int index, int64_t* shape);
DLR_DLL int GetDLROutputShape(DLRModelHandle* handle, int index, int64_t* shape);

/* Not in DLR: the type and size of what GetDLRInput would write, or -1 for an input not yet set. */
DLR_DLL int SpratGetDLRInputTypeAndSize(DLRModelHandle* handle, const char* name, const char** type,
                                        int64_t* size);

/* ---- Running it ---- */

/* These copy the elements of an input or a weight. A DLTensor is row-major, on the CPU. */
DLR_DLL int SetDLRInput(DLRModelHandle* handle, const char* name, const int64_t* shape,
                        const void* data, int dim);
DLR_DLL int SetDLRInputTensor(DLRModelHandle* handle, const char* name, void* dltensor);

/* Each run reads the elements where they are, until the input is set again. */
DLR_DLL int SetDLRInputTensorZeroCopy(DLRModelHandle* handle, const char* name, void* dltensor);

DLR_DLL int GetDLRInput(DLRModelHandle* handle, const char* name, void* data);

/* Runs on the inputs as they were last set. */
DLR_DLL int RunDLRModel(DLRModelHandle* handle);

/* These copy an output, and fail if its size is not the one that was last given for it. */
DLR_DLL int GetDLROutput(DLRModelHandle* handle, int index, void* data);
DLR_DLL int GetDLROutputByName(DLRModelHandle* handle, const char* name, void* data);

/* Copies into a DLTensor of the output's type and size. */
DLR_DLL int GetDLROutputTensor(DLRModelHandle* handle, int index, void* dltensor);

/* The handle's own memory. Later runs write to it too, for as long as the size stays the same. */
DLR_DLL int GetDLROutputPtr(DLRModelHandle* handle, int index, const void** data);

/* That memory as a new DLManagedTensor, which keeps it until the tensor's deleter is called. */
DLR_DLL int GetDLROutputManagedTensorPtr(DLRModelHandle* handle, int index, const void** tensor);

/* The most that a run uses; 0 for the CPUs that this process may use. */
DLR_DLL int SetDLRNumThreads(DLRModelHandle* handle, int threads);

/* Does nothing, since Sprat pins no threads. */
DLR_DLL int UseDLRCPUAffinity(DLRModelHandle* handle, int use);

/* ---- Memory ----
 * For the whole process, from when the next model is made. Copies of inputs come from `malloc`, and
 * tensors from `memalign`. Either needs `free` to be set too. */

typedef void* (*DLRMallocFunctionPtr)(size_t bytes);
typedef void* (*DLRMemalignFunctionPtr)(size_t alignment, size_t bytes);
typedef void (*DLRFreeFunctionPtr)(void* memory);

DLR_DLL int SetDLRCustomAllocatorMalloc(DLRMallocFunctionPtr function);
DLR_DLL int SetDLRCustomAllocatorMemalign(DLRMemalignFunctionPtr function);
DLR_DLL int SetDLRCustomAllocatorFree(DLRFreeFunctionPtr function);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming) */

#endif
