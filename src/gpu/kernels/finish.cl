// How every product and convolution ends: y = activation(sums + bias + residual).
// Takes the buffers y, bias? and residual?, the reals alpha and beta, and ACTIVATION.
#include "activation.cl"

#define ADD_PACK(x, at, count, sums) \
  {                                  \
    float terms[count];              \
    LOAD_PACK(x, at, count, terms);  \
    UNROLLED(t_, count) {            \
      (sums)[t_] += terms[t_];       \
    }                                \
  }

#ifdef HAS_bias
#define ADD_BIAS(column, count, sums) ADD_PACK(bias, column, count, sums)
#else
#define ADD_BIAS(column, count, sums)
#endif

#ifdef HAS_residual
#define ADD_RESIDUAL(at, count, sums) ADD_PACK(residual, at, count, sums)
#else
#define ADD_RESIDUAL(at, count, sums)
#endif

#define FINISH(at, column, count, sums)                           \
  {                                                               \
    ADD_BIAS(column, count, sums);                                \
    ADD_RESIDUAL(at, count, sums);                                \
    UNROLLED(f_, count) {                                         \
      (sums)[f_] = activate(ACTIVATION, (sums)[f_], alpha, beta); \
    }                                                             \
    STORE_PACK(y, at, count, sums);                               \
  }
