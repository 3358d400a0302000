/* dispatchers/cpu_pool/parking.hpp, as dispatchers/cpu_pool/ uses it.
 *
 * Three workers get five jobs. Another thread posts two that end at once and then two that never end, and one of those
 * posts a third that never ends. Once nothing moves, all three of those must be running: none is stranded in a queue,
 * or behind a busy worker, while another sleeps. Queues are counts here, as their own models cover them.
 *
 * omit: NOTIFY_FROM_OUTSIDE NOTIFY_FROM_WORKER LAST_LOOK HANDING_ON
 */

#define WORKERS 3

byte shared;
byte ring[WORKERS];
byte searching;
byte idle = WORKERS;
bool asleep[WORKERS] = true;
byte started;

#define unattended (searching == 0 && idle != 0)

/* The atomic part is under the pool's mutex. Any sleeper may be the one. */
inline notify() {
  atomic {
    if
    :: unattended ->
       idle--;
       searching++;
       if
       :: asleep[0] -> asleep[0] = false
       :: asleep[1] -> asleep[1] = false
       :: asleep[2] -> asleep[2] = false
       fi
    :: else
    fi
  }
}

inline steal_from(victim) {
  atomic {
    if
    :: ring[victim] != 0 -> ring[_pid] = ring[victim] - ring[victim] / 2; ring[victim] = ring[victim] / 2; goto look
    :: else
    fi
  }
}

inline wake_if(waiting) {
  if
  :: waiting -> notify(); goto work
  :: else
  fi
}

active [WORKERS] proctype worker() {
  byte in_hand;  /* Steps on their way from one queue to another, which nobody else can see. */
  bool parked;
end_sleep:
  !asleep[_pid];
  parked = false;

look:
  atomic {
    if
    :: parked && asleep[_pid] -> asleep[_pid] = false; idle--; searching++
    :: else
    fi;
    parked = false
  }
  atomic {
    if
    :: ring[_pid] != 0 -> ring[_pid]--; goto found
    :: else
    fi
  }
  atomic { in_hand = shared; shared = 0 }
  if
  :: in_hand != 0 -> atomic { ring[_pid] = in_hand; in_hand = 0 } goto look
  :: else
  fi;
  steal_from((_pid + 1) % WORKERS);
  steal_from((_pid + 2) % WORKERS);

  atomic { asleep[_pid] = true; idle++; searching--; parked = true }
#ifndef WITHOUT_LAST_LOOK
  if
  :: shared != 0 -> goto look
  :: else
  fi;
  steal_from((_pid + 1) % WORKERS);
  steal_from((_pid + 2) % WORKERS);
#endif
  goto end_sleep;

found:
  atomic {
    searching--;
    if
    :: !unattended -> goto work
    :: else
    fi
  }
#ifndef WITHOUT_HANDING_ON
  wake_if(shared != 0);
  wake_if(ring[0] != 0);
  wake_if(ring[1] != 0);
  wake_if(ring[2] != 0);
#endif

work:
  atomic {
    started++;
    if
    :: started == 3 -> goto post_here
    :: started > 3 -> goto end_busy
    :: else
    fi
  }
  atomic {
    if
    :: ring[_pid] != 0 -> ring[_pid]--; goto work
    :: else
    fi
  }
  searching++;
  goto look;

post_here:
  ring[_pid]++;
#ifndef WITHOUT_NOTIFY_FROM_WORKER
  notify();
#endif
end_busy:
  false
}

active proctype poster() {
  byte posted;
  bool was_empty;
  for (posted : 1 .. 4) {
    atomic { was_empty = shared == 0; shared++ }
#ifndef WITHOUT_NOTIFY_FROM_OUTSIDE
    if
    :: was_empty -> notify()
    :: else
    fi;
#endif
    was_empty = false
  }
  timeout -> assert(started == 5)
}
