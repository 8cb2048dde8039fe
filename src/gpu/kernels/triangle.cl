// Keeps the elements of each [rows, columns] matrix on one side of a diagonal, and zeroes the rest.

KERNEL(triangle) {
  OPEN_PARAMETERS
  const int at = GLOBAL_THREAD;
  if (at >= count) return;
#ifdef HAS_diagonal
  const i64 edge = diagonal[0];
#else
  const i64 edge = 0;
#endif
  const int above = at % columns - at / columns % rows;
  STORE(y, at, (upper ? above >= edge : above <= edge) ? LOAD(x, at) : 0);
}
