"""Makes Sprat's packages from one build of the library. `make dist` runs it."""
