// Package script has small threaded programs for tests, which testdata/run/script.c acts out.
//
// A script lists steps in the order in which they happen; "2:" makes the steps after it thread 2's.
// Thread 0 starts the others first and joins them last, unless the script does.
//
//	+x -x   take and release: mutexes a to l, recursive m; semaphores n (at 1), o and p;
//	        rwlocks q and r, and s, which prefers writers
//	<x      read-lock            ?x ~x   trylock, timed lock or wait
//	!x      destroy and init     #x      overwrite with a new mutex, as C++ does
//	^2 &2   start and join       =       meet one other thread at a barrier
//	%x *x   wait on, and signal, the condition of mutex x    /x   a wait on it that times out
package script

import (
	"testing"

	"lockspy/internal/testkit/fixture"
)

// Case is a script, and the number of deadlocks that other schedules of it have.
type Case struct {
	Name      string
	Deadlocks int
	Script    string
}

// Build returns the path of the program that acts scripts out. Without lines, each step counts as one.
func Build(t testing.TB) string {
	t.Helper()
	return fixture.Build(t, "run/script.c", "-O0", "-g0")
}

// Cases has each rule of prediction, with a program that it must report and one that it must not.
func Cases() []Case {
	const ab, ba = " +a +b -b -a ", " +b +a -a -b "
	return []Case{
		{"inversion", 1, "1:" + ab + "2:" + ba},
		{"one order", 0, "1:" + ab + "2:" + ab},
		{"one thread", 0, "1:" + ab + ba + "2: +a -a +b -b"},
		{"two bugs", 2, "1:" + ab + "+c +d -d -c 2:" + ba + "+d +c -c -d"},
		{"ring of five", 1, "1:" + ab + "2: +b +c -c -b 3: +c +d -d -c 4: +d +e -e -d 5: +e +a -a -e"},
		{"ring of three in two threads", 0, "1:" + ab + "+b +c -c -b 2: +c +a -a -c"},
		{"through a lock between", 1, "1: +a +c +b -b -c -a 2:" + ba},
		{"released out of order", 1, "1: +c +a -c +b -b -a 2: +c +b -c +a -a -b"},
		{"a lock on the way", 2, "1: +a +c -c +b -b -a 2: +c +b +a -a -b -c"},
		{"each passes the other's lock", 3, "1: +a +b -b +b -b -a 2: +b +a -a +a -a -b"},

		{"gate", 0, "1: +c" + ab + "-c 2: +c" + ba + "-c"},
		{"gate for one", 1, "1: +c" + ab + "-c 2:" + ba},
		{"gate for readers", 1, "1: <r" + ab + "-r 2: <r" + ba + "-r"},
		{"gate for a writer", 0, "1: <r" + ab + "-r 2: +r" + ba + "-r"},
		{"gate held by the joiner", 0, "0: +c ^1 1:" + ab + "0: &1 -c 2: +c" + ba + "-c"},
		{"a lock between is chance", 1, "1:" + ab + "+c -c 2: +c -c" + ba},
		{"recursive", 0, "1: +m +a +m -m -a -m 2: +m +a -a -m"},
		{"recursive, still held", 1, "1: +m +m -m +a -a -m 2: +a +m -m -a"},
		{"trylock", 0, "1:" + ab + "2: +b ?a -a -b"},
		{"timed lock", 0, "1:" + ab + "2: +b ~a -a -b"},
		{"held by trylock", 1, "1:" + ab + "2: ?b +a -a -b"},
		{"destroyed", 0, "1:" + ab + "!a 2:" + ba},
		{"overwritten", 0, "1:" + ab + "#a 2:" + ba},
		{"overwritten, then inverted", 1, "1:" + ab + "2:" + ab + "#a #b" + ba + "1:" + ab},
		{"destroyed afterwards", 1, "1:" + ab + "2:" + ba + "!a !b"},
		{"released by another", 0, "1: +a 2: -a 1: +b -b 2:" + ba},

		{"readers", 0, "1: <q <r -r -q 2: <r <q -q -r 3: +q -q"},
		{"reader and writer", 1, "1: +r +a -a -r 2: +a <r -r -a"},
		{"reader wants what a reader has", 0, "1: <r +a -a -r 2: +a <r -r -a"},
		{"read twice", 0, "1: <r <r -r -r 2: +r -r"},
		{"read twice, writers first", 1, "1: <s <s -s -s 2: +s -s"},
		{"readers, writers first", 1, "1: <s +a -a -s 2: +a <s -s -a 3: +s -s"},

		{"before start", 0, "0:" + ab + "^1 1:" + ba},
		{"after start", 1, "0: ^1" + ab + "1:" + ba},
		{"after join", 0, "1:" + ab + "0: &1" + ba},
		{"joined before the next starts", 0, "1:" + ab + "0: &1 ^2 2:" + ba},
		{"started under a lock", 0, "0: +c ^1" + ab + "-c 1: +c -c" + ba},
		{"started while holding", 1, "0: +a ^1 +b -b -a 1:" + ba},
		{"barrier between", 0, "1:" + ab + "= 2: =" + ba},
		{"barrier before", 1, "1: = 2: = 1:" + ab + "2:" + ba},
		{"semaphore between", 0, "1:" + ab + "-o 2: +o" + ba},
		{"semaphore too early", 1, "1: -o" + ab + "2: +o" + ba},
		{"second post not needed", 1, "1: -o" + ab + "-o 2: +o" + ba},
		{"condition between", 0, "2: +c %c 1:" + ab + "+c *c -c 2: -c" + ba},
		{"condition met without a wait", 0, "1:" + ab + "+c *c -c 2: +c %c -c" + ba},
		{"condition met by two", 0, "3: +c *c -c 1:" + ab + "+c *c -c 2: +c %c -c" + ba},
		{"first job of two", 1, "1: +c *c -c" + ab + "+c *c -c 2: +c %c -c" + ba},
		{"condition too early", 1, "2: +c %c 1: +c *c -c" + ab + "2: -c" + ba},
		{"condition on the way", 1, "2: +c %c 1: +c *c -c 2: -c" + ba + "1:" + ab},
		{"one condition for go and done", 0, "1: +c %c 2: +c *c -c 1: -c" + ab + "+c *c -c 2: +c -c" + ba},
		{"one condition, and nobody has to wait", 0, "2: +c *c -c 1: +c %c -c" + ab + "+c *c -c 2: +c -c" + ba},
		{"one condition, done too early", 1, "1: +c %c 2: +c *c -c 1: *c -c" + ab + "2: +c -c" + ba},
		{"two that signal for a third", 1, "3: +c %c 2: +c *c -c 3: -c 1:" + ab + "+c *c -c 2: +c -c" + ba},
		{"signal for another", 1, "3: +c %c 1:" + ab + "+c *c -c 3: -c 2: +c -c" + ba},

		{"semaphore as a lock", 1, "1: +n +a -a -n 2: +a +n -n -a"},
		{"semaphore as a gate", 0, "1: +n" + ab + "-n 2: +n" + ba + "-n"},
		{"semaphore as a lock between", 1, "1:" + ab + "+n -n 2: +n -n" + ba},
		{"semaphore of one as a signal", 0, "1: +n +a -a 2: -n +a +n -a"},

		{"re-lock", 1, "1: +a +b /a -b -a 2:" + ab},
		{"wait gives its mutex up", 0, "1: +b +a /a -a -b 2:" + ba},
		{"join under a lock", 1, "1: +a -a 0: +a &1 -a"},
		{"join under another lock", 0, "1: +a -a 0: +b &1 -b"},
		{"join under a lock, once told", 0, "1: +a -a -o 0: +o +a &1 -a"},
		{"join under a lock, of those that signalled their end", 0, "1: +a *a -a 2: +a *a -a 0: +a &1 &2 -a"},
		{"join under a lock, of one that signalled too early", 1, "1: +a *a -a +a -a 0: +a &1 -a"},
		{"join under a lock, after another's signal", 1, "1: +a -a 2: +a *a -a 0: +a &1 -a"},
		{"join under a lock, one condition for stop and done", 0, "1: +a %a 0: +a *a -a 1: *a -a 0: +a &1 -a"},
		{"join under a lock, told to stop but not done", 2, "1: +a %a 0: +a *a -a 1: -a 0: +a &1 -a"},
		{"join under a lock, by a third thread", 0, "1: +a %a 2: +a *a -a 1: *a -a 0: +a &1 -a"},
		{"join under a lock, of one that signalled each job", 0, "1: +a *a -a +a *a -a 0: +a &1 -a"},
		{"join under a lock, of one that signalled after its release", 0, "1: +a -a 0: +a 1: *a 0: &1 -a"},
		{"join under a lock, after another condition's signal", 0, "1: +a %a 0: +a *a -a 1: *a -a 2: +a *c -a 0: +a &1 -a"},
		{"join under a lock, of one that signalled under another", 1, "1: +a -a +b *b -b 0: +a &1 -a"},
		{"join of one that joins", 1, "2: +a -a 1: &2 0: +a &1 -a"},
		{"join, lock and lock", 1, "1: +b -b 2:" + ba + "0: +a &1 -a"},
		{"wait under a lock", 1, "1: +a -a -o 2: +a +o -a"},
		{"wait under a lock, posted first", 0, "1: -o +a -a 2: +a +o -a"},
		{"timed wait under a lock", 0, "1: +a -a -o 2: +a ~o -a"},
		{"wait under a lock, two posters", 0, "1: +a -a -o 3: -o 2: +a +o -a"},
		{"wait under a lock, poster not started", 1, "0: +a -a ^1 1: -o 2: +a +o -a"},
		{"barrier under a lock", 1, "1: +a -a = 2: +a = -a"},
		{"condition under a lock, for one that registered", 0, "1: +a -a 2: +a +c %c 1: +c *c -c 2: -c -a"},
	}
}
