// Finishes a product of `packs` * PACK elements in rows of `columns`. The sums are in y itself, or
// else in `splits` parts, one after another in `parts`.
#include "finish.cl"

KERNEL(epilogue) {
  OPEN_PARAMETERS
  if (GLOBAL_THREAD >= packs) return;
  const int at = GLOBAL_THREAD * PACK;
  float sums[PACK];
#ifdef HAS_parts
  LOAD_PACK(parts, at, PACK, sums);
  for (int split = 1; split < splits; ++split) {
    ADD_PACK(parts, split * packs * PACK + at, PACK, sums);
  }
#else
  LOAD_PACK(y, at, PACK, sums);
#endif
  FINISH(at, at % columns, PACK, sums);
}
