#include <stdlib.h>
#include <string.h>

#include "native.h"

typedef struct Unlocked {
  sprat_status (*work)(void* job);
  void* job;
  sprat_status status;
  char* message;
} Unlocked;

static void free_message(void* resource) { free(((Unlocked*)resource)->message); }

static void* do_work(void* address) {
  Unlocked* unlocked = address;
  unlocked->status = unlocked->work(unlocked->job);
  /* A signal handler may fail in the library too, before this failure is raised. */
  if (unlocked->status != SPRAT_OK) unlocked->message = strdup(sprat_last_error());
  return NULL;
}

static void interrupt(void* flag) { atomic_store((atomic_bool*)flag, true); }

bool without_gvl(Scope* scope, sprat_status (*work)(void* job), void* job,
                 atomic_bool* interrupted) {
  Unlocked* unlocked = scope_resource(scope, sizeof(Unlocked), free_message);
  *unlocked = (Unlocked){work, job, SPRAT_OK, NULL};
  /* Without this flag, a program of one thread starts another on each call to wait for signals. */
  rb_nogvl(do_work, unlocked, interrupted != NULL ? interrupt : NULL, interrupted,
           RB_NOGVL_UBF_ASYNC_SAFE);
  if (unlocked->status == SPRAT_OK) return true;
  if (unlocked->status == SPRAT_CANCELLED && interrupted != NULL && *interrupted) return false;
  fail(unlocked->status, "%s", unlocked->message != NULL ? unlocked->message : "out of memory");
}
