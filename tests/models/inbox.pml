/* include/heddle/dispatchers/inbox.hpp, as dispatchers/event_loop/event_loop.cpp uses it.
 *
 * Two threads post two steps each to a loop that sleeps whenever it can, may be woken by I/O, and is destroyed once it
 * has run them all. Each step runs once, each poster's in order; the loop never sleeps for good with a step waiting;
 * and nobody touches it after it has gone.
 *
 * omit: PUSH_COMPARE SLEEP_COMPARE REVERSAL WAKE WAIT_FOR_WAKERS
 */

#define STEPS 4
#define NONE 0
#define ASLEEP 255

byte newest = NONE;
byte next[STEPS + 1];
bool wake_pending, destroyed;
byte finished_wakes;

active [2] proctype poster() {
  byte step, seen;
  for (step : 2 * _pid + 1 .. 2 * _pid + 2) {
    seen = newest;
    do
    :: next[step] = (seen == ASLEEP -> NONE : seen);
       atomic {
         assert(!destroyed);
         if
#ifndef WITHOUT_PUSH_COMPARE
         :: newest != seen -> seen = newest
#endif
         :: else -> newest = step; break
         fi
       }
    od;
    if
    :: seen == ASLEEP ->
#ifndef WITHOUT_WAKE
       wake_pending = true;
#endif
       atomic { assert(!destroyed); finished_wakes++ }
    :: else
    fi
  }
}

active proctype loop() {
  byte step, ready, later, done, expected_wakes;
  bool ran[STEPS + 1];
  bool io_to_come = true;
  do
  :: done == STEPS -> break
  :: done != STEPS && newest != NONE ->
     atomic { step = newest; newest = NONE }
#ifdef WITHOUT_REVERSAL
     ready = step;
#else
     do
     :: step == NONE -> break
     :: else -> later = next[step]; next[step] = ready; ready = step; step = later
     od;
#endif
     do
     :: ready == NONE -> break
     :: else -> d_step {
          assert(!ran[ready] && (ready % 2 == 1 || ran[ready - 1]));
          ran[ready] = true; done++; ready = next[ready]
        }
     od
  :: done != STEPS && newest == NONE ->
     atomic {
       if
#ifndef WITHOUT_SLEEP_COMPARE
       :: newest != NONE -> goto awake
#endif
       :: else -> newest = ASLEEP
       fi
     }
     /* I/O may come, but nothing may count on it. */
     if
     :: io_to_come -> io_to_come = false
     :: true -> atomic { wake_pending -> wake_pending = false }
     fi;
     atomic {
       if
       :: newest == ASLEEP -> newest = NONE
       :: else -> expected_wakes++
       fi
     }
awake:
     skip
  od;
#ifndef WITHOUT_WAIT_FOR_WAKERS
  finished_wakes == expected_wakes;
#endif
  destroyed = true
}
