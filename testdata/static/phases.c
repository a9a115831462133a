/* Pairs of threads that take two locks in opposite orders. Only those that can exist together are findings. */
#include "common.h"

#define PAIR(name) \
    MUTEX(name##_a); MUTEX(name##_b); \
    APART static void *name##_forward(void *unused) { NESTED(name##_a, name##_b); return unused; } \
    APART static void *name##_backward(void *unused) { NESTED(name##_b, name##_a); return unused; }
#define START(id, function) pthread_create(&(id), NULL, function, NULL)
#define JOIN(id) pthread_join(id, NULL)

PAIR(in_turn)
APART static void in_turn(void) { pthread_t id; START(id, in_turn_forward); JOIN(id); START(id, in_turn_backward); JOIN(id); puts("done"); }

PAIR(staged)
APART static void first_stage(void) { pthread_t id = launch(staged_forward, NULL); puts("first"); JOIN(id); }
APART static void second_stage(void) { pthread_t id = launch(staged_backward, NULL); puts("second"); JOIN(id); }

PAIR(set_up)
PAIR(warmed)

PAIR(together) /* finding: lock-order together_forward */
APART static void together(void) { pthread_t one, other; START(one, together_forward); START(other, together_backward); JOIN(one); JOIN(other); }

PAIR(maybe) /* finding: lock-order maybe_forward */
APART static void maybe_joined(void) { pthread_t one, other; START(one, maybe_forward); if (getenv("WAIT")) JOIN(one); START(other, maybe_backward); JOIN(other); }

PAIR(several) /* finding: lock-order several_forward */
APART static void last_joined(void) { pthread_t id; do START(id, several_forward); while (getchar() > 0); JOIN(id); START(id, several_backward); JOIN(id); }

PAIR(inside) /* finding: lock-order inside_forward */
APART static void inner_stage(void) { pthread_t id; START(id, inside_backward); JOIN(id); }
APART static void outer_stage(void) { pthread_t id; START(id, inside_forward); inner_stage(); JOIN(id); }

PAIR(served) /* finding: lock-order served_forward */
APART static void *serve(void *unused) { pthread_t id; START(id, served_forward); JOIN(id); START(id, served_backward); JOIN(id); return unused; }

PAIR(left) /* finding: lock-order left_forward */
APART static void leave_running(void) { pthread_t id; START(id, left_forward); }

PAIR(beside) /* finding: lock-order beside_forward */

int main(void) {
    pthread_t id;
    in_turn();
    first_stage();
    second_stage();
    set_up_forward(NULL);
    START(id, set_up_backward);
    START(id, warmed_forward);
    JOIN(id);
    START(id, warmed_backward);

    together();
    maybe_joined();
    last_joined();
    outer_stage();
    START(id, serve);
    START(id, serve);
    leave_running();
    left_backward(NULL);
    beside_backward(NULL);
    START(id, beside_forward);
    beside_backward(NULL);
    JOIN(id);
    return 0;
}
