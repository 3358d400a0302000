/* job_core::begin_wait, settle and await_settlement in lib/core/job_step.cpp, with canceller::mark_job.
 *
 * A job waits twice, for operations that another thread may complete at any moment, or never. A third thread cancels
 * the job. The cancel hook withdraws the operation if it can, and otherwise leaves it to be settled. The job is never
 * queued twice or left asleep; it takes every result that was delivered and no other; the hook runs once at most; and
 * nobody touches the job after it has gone.
 *
 * omit: SETTLE_LOCK SETTLED_RECHECK CANCELLED_RECHECK CANCEL_WAKE WAKE_CLAIM HOOK_ONCE FINISH_LOCK
 */

#define WAITS 2

mtype = { running, suspended, resuming, pending, completed, withdrawn, idle, offered, claimed };

/* The job. */
mtype state = running, settled = pending;
bool locked, cancelled, hook_due, gone;
byte queued;

/* The operation, under a lock of its own. */
mtype operation = idle;
byte delivered, taken;

inline lock() { atomic { !locked -> assert(!gone); locked = true } }
inline unlock() { atomic { assert(!gone); locked = false } }

inline wake() {
  if
  :: state == suspended ->
#ifndef WITHOUT_WAKE_CLAIM
     state = resuming;
#endif
     woken = true
  :: else -> woken = false
  fi
}

inline post() {
  if
  :: woken -> atomic { assert(!gone && queued == 0 && state != running); queued++ }
  :: else
  fi
}

active proctype completer() {
  bool woken;
end:
  do
  :: atomic { operation == offered -> operation = claimed; delivered++ }
#ifndef WITHOUT_SETTLE_LOCK
     lock();
#endif
     settled = completed;
     wake();
#ifndef WITHOUT_SETTLE_LOCK
     unlock();
#endif
     post()
  :: atomic { operation == offered -> break } /* From now on, only cancelling ends the wait. */
  od
}

bool cancel_returned;

active proctype canceller() {
  bool woken;
  lock();
  cancelled = true;
#ifndef WITHOUT_CANCEL_WAKE
  if
  :: state == suspended && hook_due -> wake()
  :: else
  fi;
#endif
  unlock();
  post();
  cancel_returned = true
}

active proctype job() {
  mtype how;
  byte wait, hooks;
  for (wait : 1 .. WAITS) {
    if
    :: cancelled -> break
    :: else
    fi;
    hook_due = true;
    hooks = 0;
    settled = pending;
    operation = offered;

await_settlement:
    how = settled;
    do
    :: how != pending -> break
    :: how == pending ->
       if
       :: hook_due && cancelled ->
#ifndef WITHOUT_HOOK_ONCE
          hook_due = false;
#endif
          hooks++;
          assert(hooks == 1);
          if
          :: atomic { operation == offered -> operation = idle }; how = withdrawn
          :: operation != offered -> how = settled
          fi
       :: else ->
          lock();
#ifndef WITHOUT_SETTLED_RECHECK
          how = settled;
#endif
          if
#ifndef WITHOUT_CANCELLED_RECHECK
          :: hook_due && cancelled -> unlock()
#endif
          :: how != pending -> unlock()
          :: else ->
             state = suspended;
             unlock();
             atomic { queued != 0 -> queued--; state = running }
             goto await_settlement
          fi
       fi
    od;
    if
    :: how == completed -> taken++
    :: else -> break
    fi
  }

  /* The canceller has a handle, but only the lock tells that the completer is done with the job. */
  cancel_returned;
#ifndef WITHOUT_FINISH_LOCK
  lock();
  unlock();
#endif
  gone = true;
  assert(taken == delivered)
}
