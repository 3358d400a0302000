/* dispatchers/cpu_pool/stealing_deque.hpp
 *
 * An owner pushes five steps through a ring of three, popping when it likes or must, while two thieves each steal half
 * of it. Each step is taken exactly once.
 *
 * omit: FULL_CHECK WRITE_BEFORE_PUBLISHING POP_COMPARE STEAL_COMPARE READ_BEFORE_CLAIMING
 */

#define CAPACITY 3
#define STEPS 5

byte front, back;
byte slots[CAPACITY];
bool taken[STEPS + 1];
byte taken_count;

inline run_step(step) {
  assert(step != 0 && !taken[step]);
  taken[step] = true;
  taken_count++;
  step = 0
}

inline pop() {
  seen = front;
  do
  :: seen == back -> break
  :: else ->
     held = slots[seen % CAPACITY];
     atomic {
       if
#ifndef WITHOUT_POP_COMPARE
       :: front != seen -> seen = front
#endif
       :: else -> front = seen + 1; run_step(held); break
       fi
     }
  od;
  atomic { seen = 0; held = 0 }
}

active proctype owner() {
  byte seen, held;
  do
  :: back == STEPS -> break
  :: back != STEPS && back != front -> pop()
#ifdef WITHOUT_FULL_CHECK
  :: back != STEPS ->
#else
  :: back != STEPS && back - front != CAPACITY ->
#endif
#ifdef WITHOUT_WRITE_BEFORE_PUBLISHING
     back++;
     slots[(back - 1) % CAPACITY] = back
#else
     slots[back % CAPACITY] = back + 1;
     back++
#endif
  od;
  do
  :: back != front -> pop()
  :: else -> break
  od;
  timeout -> assert(taken_count == STEPS)
}

inline copy_slots() {
  for (i : 0 .. count - 1) { loot[i] = slots[(seen + i) % CAPACITY] }
}

active [2] proctype thief() {
  byte seen, size, count, i;
  byte loot[CAPACITY];
  do
  :: seen = front;
     size = back - seen;
     if
     :: size == 0 -> break
     :: size > CAPACITY
     :: else ->
        count = size - size / 2;
#ifndef WITHOUT_READ_BEFORE_CLAIMING
        copy_slots();
#endif
        if
#ifdef WITHOUT_STEAL_COMPARE
        :: front = seen + count ->
#else
        :: front != seen
        :: atomic { front == seen -> front = seen + count }
#endif
#ifdef WITHOUT_READ_BEFORE_CLAIMING
           copy_slots();
#endif
           atomic { for (i : 0 .. count - 1) { run_step(loot[i]) } }
           break
        fi
     fi;
     d_step { seen = 0; size = 0; count = 0; i = 0; loot[0] = 0; loot[1] = 0 }
  od
}
