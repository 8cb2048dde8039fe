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

static void interrupt(void* listener) { ((Listener*)listener)->interrupted = true; }

/* Taking the GVL here, to see what Ruby wants, could raise through the library's frames. */
int must_stop(void* context) {
  Listener* listener = context;
  /* While every thread is outside the GVL, Ruby 3.1 only notes a signal, and tells no one. */
  if (RTEST(listener->main_thread) && rb_thread_interrupted(listener->main_thread)) {
    listener->interrupted = true;
  }
  return listener->interrupted || (listener->cancelled != NULL && *listener->cancelled);
}

bool without_gvl(Scope* scope, sprat_status (*work)(void* job), void* job, Listener* listener) {
  Unlocked* unlocked = scope_resource(scope, sizeof(Unlocked), free_message);
  *unlocked = (Unlocked){work, job, SPRAT_OK, NULL};
  if (listener != NULL && rb_thread_current() == rb_thread_main()) {
    listener->main_thread = rb_thread_main();
  }
  /* Without this flag, a program of one thread starts another on each call to wait for signals. */
  rb_nogvl(do_work, unlocked, listener != NULL ? interrupt : NULL, listener,
           RB_NOGVL_UBF_ASYNC_SAFE);
  if (unlocked->status == SPRAT_OK) return true;
  if (unlocked->status == SPRAT_CANCELLED && listener != NULL && listener->interrupted)
    return false;
  fail(unlocked->status, "%s", unlocked->message != NULL ? unlocked->message : "out of memory");
}
