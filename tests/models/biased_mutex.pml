/* include/heddle/biased_mutex.hpp and lib/core/biased_mutex.cpp, on a processor that buffers stores.
 *
 * The owner has the bias, and locks three times: without a fence, with one, or by the word, whichever it is left with.
 * It may earn the bias back and stop fencing. Two others lock once each, and one more revokes the owner's bias on
 * another mutex. No two are ever inside together.
 *
 * The owner's plain stores wait in a first-in, first-out buffer, from which it alone reads until they reach memory. A
 * read-modify-write empties the buffer, and so does `fence_all_threads`. The others' stores that matter are all
 * sequentially consistent.
 *
 * omit: FENCE_ALL_THREADS WAIT_FOR_OWNER OWNER_FENCE OWNER_RECHECK VISITOR_LOCK
 */

mtype = { biased, shared, locked };

mtype word = biased;
bool holding, unfenced = true, visitor; /* The owner's record. `unfenced` stands for its key. */
byte inside;

chan buffer = [4] of { bool }; /* The owner's stores to `holding`. */

inline drain() {
  do
  :: nempty(buffer) -> buffer ? holding
  :: empty(buffer) -> break
  od;
  skip
}

inline critical_section() {
  inside++;
  assert(inside == 1);
  inside--
}

active proctype memory() {
end:
  do
  :: buffer ? holding
  od
}

inline consider_unfencing() {
  if
  :: atomic { !visitor -> drain(); visitor = true }
     unfenced = true;
     visitor = false
  :: skip
  fi
}

active proctype owner() {
  byte round;
  bool has_bias, by_bias;
  for (round : 1 .. 3) {
    buffer ! true;
    has_bias = word == biased;
    by_bias = has_bias && unfenced;
    if
    :: !by_bias && word == biased ->
#ifndef WITHOUT_OWNER_FENCE
       atomic { drain() }
#endif
#ifdef WITHOUT_OWNER_RECHECK
       by_bias = true;
#else
       by_bias = word == biased;
#endif
       if
       :: by_bias -> consider_unfencing()
       :: else
       fi
    :: else
    fi;

    if
    :: by_bias -> critical_section(); buffer ! false
    :: else ->
       buffer ! false;
       atomic { word != locked -> drain(); word = locked }
       critical_section();
       if
       :: word = shared
       :: word = biased
       fi
    fi
  }
}

inline make_owner_fence() {
#ifndef WITHOUT_VISITOR_LOCK
  atomic { !visitor -> visitor = true }
#endif
  if
  :: unfenced ->
     unfenced = false;
#ifndef WITHOUT_FENCE_ALL_THREADS
     atomic { drain() }
#endif
  :: else
  fi;
  visitor = false
}

active proctype revoker_of_another_mutex() { make_owner_fence() }

active [2] proctype other() {
  bool revokes;
  atomic { word != locked -> revokes = word == biased; word = locked }
  if
  :: revokes ->
     make_owner_fence();
#ifndef WITHOUT_WAIT_FOR_OWNER
     !holding
#endif
  :: else
  fi;
  critical_section();
  word = shared
}
