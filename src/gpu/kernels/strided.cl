// Walking RANK axes with a stride for each, as core/strided.h does.

// Declares the position on each axis of element number `flat`, in row-major order.
#define LOCATE(index, rank, flat, sizes)      \
  int index[rank];                            \
  {                                           \
    u32 rest = (flat);                        \
    UNROLLED(a_, (rank)-1) {                  \
      const u32 size_ = sizes[(rank)-1 - a_]; \
      index[(rank)-1 - a_] = rest % size_;    \
      rest /= size_;                          \
    }                                         \
    index[0] = rest;                          \
  }

FUNCTION int offset_of(int rank, const int* index, const int* strides) {
  int offset = 0;
  UNROLLED(axis, rank) {
    offset += index[axis] * strides[axis];
  }
  return offset;
}
