// Each element of y is x at its own strided place plus, for each of COORDINATES axes, an index from
// `indices` times that axis's stride. An index out of range is only left in `fault`.
#include "strided.cl"

KERNEL(gather) {
  OPEN_PARAMETERS
  if (GLOBAL_THREAD >= packs) return;
  const int at = GLOBAL_THREAD * PACK;
  LOCATE(place, RANK, at, sizes);
  int source = offset_of(RANK, place, x_strides);
  UNROLLED(c, COORDINATES) {
    i64 index = LOAD(indices, offset_of(RANK, place, index_strides) + c);
    if (index < -(i64)axis_sizes[c] || index >= axis_sizes[c]) {
      fault[0] = index;
      index = 0;
    }
    source += (int)(index < 0 ? index + axis_sizes[c] : index) * axis_strides[c];
  }
  NUMBER values[PACK];
  LOAD_PACK(x, source, PACK, values);
  STORE_PACK(y, at, PACK, values);
}
