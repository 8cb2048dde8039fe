// The functions of core/activation.h, numbered as there. `kind` is always a constant.

FUNCTION float clamp_to(float x, float low, float high) {
  return x < low ? low : (x > high ? high : x);
}

FUNCTION float logistic(float x) { return 1.0f / (1.0f + exp(-x)); }

FUNCTION float activate(int kind, float x, float alpha, float beta) {
  switch (kind) {
    case 1: return clamp_to(x, alpha, beta);
    case 2: return x < 0.0f ? alpha * x : x;
    case 3: return logistic(x);
    case 4: return tanh(x);
    case 5: return clamp_to(alpha * x + beta, 0.0f, 1.0f);
    case 6: return x * clamp_to(x * (1.0f / 6.0f) + 0.5f, 0.0f, 1.0f);
    case 7: return x * logistic(alpha * x);
    case 8: return 0.5f * x * (1.0f + erf(x * 0.70710678f));
    case 9: return 0.5f * x * (1.0f + tanh(0.79788456f * (x + 0.044715f * x * x * x)));
    default: return x;
  }
}
