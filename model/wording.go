package model

import (
	"fmt"
	"strconv"
	"strings"
)

// wording returns a note's sentence, or a clause about "the process" that needs to be told
// which one. It is empty for a kind that this release does not know.
func (n Note) wording() (text string, isClause bool) {
	if clause := n.clause(); clause != "" {
		return clause, true
	}
	for _, word := range []func(Note) string{Note.sentence, Note.explorationSentence, Note.raceSentence, Note.lintSentence, Note.doubt} {
		if sentence := word(n); sentence != "" {
			return sentence, false
		}
	}
	return "", false
}

func (n Note) clause() string {
	switch n.Kind {
	case NoTimeForThreads:
		return "time ran out before every thread was read"
	case MemoryLocked:
		return "the process's memory could not be read, most likely because a thread in D state holds the kernel's lock on it"
	case NotStopped:
		return n.Cause + ", so they were read one after another"
	case Traced:
		return fmt.Sprintf("the process is traced by process %d, so it was read without any stop", n.Number)
	case CoreTruncated:
		return fmt.Sprintf("its core is truncated (%d of %d bytes), and stacks and locks in the rest cannot be read", n.Number, n.Total)
	case CoreLacksFiles:
		return "its core does not list the files that were mapped, so of all hangs only cycles can be found"
	case CoreLacksThreads:
		return "its core's list of threads is cut short or damaged, so threads may be missing"
	case CoreLacksStacks:
		return fmt.Sprintf("its core lacks the stacks of %s, and so most likely its locks too; set bit 0 of /proc/PID/coredump_filter, and dump it again", Count(n.Number, "thread"))
	case CoreLacksPeers:
		return "a core file cannot tell who is at the other end of a pipe, socket, file lock or child wait"
	case UnseenLock:
		return fmt.Sprintf("a thread is blocked in %s, which seems to take a lock of a kind that lockspy does not know, so a deadlock through it would not be found", n.Subject)
	case UndecodableWait:
		return fmt.Sprintf("the %s that a thread waits for cannot be read or makes no sense, so that thread counts as able to proceed", n.Subject)
	case UnseenGoroutines:
		return "this is a Go program, and goroutines' waits (channels, sync.Mutex) cannot be seen" + strings.TrimSuffix(": "+n.Cause, ": ") + "; dlv shows them"
	case UnseenJava: // only in saved reports
		return "Java's synchronized monitors are followed, but java.util.concurrent locks and Java frames cannot be seen; jstack shows them"
	case UnknownJVM:
		return "this JVM is not HotSpot of JDK 8 to 25, so Java's frames and locks cannot be seen; jstack shows them"
	case UnreadableJavaHeap:
		return "Java's heap could not be read, so of its waits only those for monitors are followed; a core file needs the whole heap"
	case UnseenPython:
		return "Python's locks record no holder, and Python frames and asyncio tasks cannot be seen; py-spy dump shows them"
	case UnknownPython:
		return strings.TrimSpace("Python "+n.Subject) + " is of a version or build that lockspy cannot read (it reads 3.9 to 3.14), so its frames, locks and tasks cannot be seen"
	case UnseenGreenlets:
		return "this program uses gevent, and greenlets' waits cannot be seen; gevent.util.print_run_info shows them"
	case UnseenPythonTasks:
		return "this program uses " + n.Subject + ", whose tasks and their waits cannot be seen"
	case UnseenVirtualThreads:
		return "this JVM does not list all its virtual threads, so their waits cannot be seen; start it without -Djdk.trackAllThreads=false"
	case UnseenTokio:
		return "the waits of Rust's async tasks cannot be seen; tokio-console shows them"
	default:
		return ""
	}
}

func (n Note) sentence() string {
	switch n.Kind {
	case Verbatim, UnreadableModule:
		return n.Cause
	case NoTimeForStacks:
		return "Time ran out before stacks and locks were read; raise --timeout."
	case NoTimeForNames:
		return "Time ran out while symbols were being read, so some frames and locks have only addresses; raise --timeout."
	case UnreadableProcess:
		return fmt.Sprintf("Process %d counts as able to proceed: %s.", n.PID, n.Cause)
	case HostUnanswered:
		return fmt.Sprintf("Host %s counts as able to proceed: %s.", n.Host, n.Cause)
	case HostTimedOut:
		return fmt.Sprintf("Host %s ran out of time, and sent only a part; raise --timeout.", n.Host)
	case NoSockets:
		return fmt.Sprintf("The TCP connections of process %v are not followed: sock_diag is refused, or its network namespace takes CAP_SYS_ADMIN.", ProcessID{n.Host, n.Number})
	case HostIsAlias:
		return fmt.Sprintf("Host %s has the same processes as %s, so they are told once.", n.Host, n.Subject)
	case UnlistedPeer:
		return fmt.Sprintf("Process %v waits for %s, whose end was found on no listed host; add its host to --hosts.", ProcessID{n.Host, n.PID}, n.Subject)
	case LeftOut:
		return fmt.Sprintf("Left out: %s.", n.Cause)
	case IdlesOnHung:
		return fmt.Sprintf("A thread idles on process %d, which seems hung; try: lockspy snapshot %[1]d", n.Number)
	case BlockedDescendant:
		return fmt.Sprintf("The event loop of process %d may be waiting for its descendant %d, which is blocked; try: lockspy snapshot --tree %[1]d", n.PID, n.Number)
	case NotInDebugDir:
		return fmt.Sprintf("--debug-dir has no symbols for %s: look for the file with build ID %s.", n.Subject, n.Cause)
	case NotDownloaded:
		return fmt.Sprintf("The debug file of %s was not downloaded: %s.", n.Subject, n.Cause)
	case WithinGrace:
		return fmt.Sprintf("The exit status leaves out %s that had not lasted for the --grace of %s.", Count(n.Number, "finding"), n.Subject)
	case CommandTimedOut:
		return fmt.Sprintf("The command ran for its --timeout of %s, and was ended with all its descendants.", n.Subject)
	case CommandEnded:
		return "The command was ended, with all its descendants."
	case HungProcessesEnded:
		return fmt.Sprintf("Ended %s, while the rest of the command ran on.", Count(n.Number, "hung process"))
	case InSeveralBinaries:
		return fmt.Sprintf("Finding [%d/%d] is in each of these: %s.", n.Number, n.Total, n.Subject)
	case CommandLeftChildren:
		return fmt.Sprintf("The command left %s running, unwatched from now on.", Count(n.Number, "process"))
	case CommandUnreadable:
		return fmt.Sprintf("It could not be looked at: %s.", n.Cause)
	case Unrecorded:
		return fmt.Sprintf("Watched for real hangs only: %s. A program cannot be recorded if it is static or setuid, or runs as another user or in a sandbox.", n.Subject)
	case NothingRecorded:
		return "Nothing was recorded: no lock was taken through libc, or else the program is static, setuid or under a seccomp filter, and was watched for real hangs only."
	case RecordedThreads:
		return fmt.Sprintf("Recorded the locking of %s in %s.", Count(n.Number, "thread"), Count(n.Total, "process"))
	case RecordingIncomplete:
		return "The recording is incomplete, so deadlocks may have been missed: a process ran out of memory, waited too long for lockspy, or entered a sandbox."
	case TraceCutShort:
		return "The trace is cut short, so it lacks the end of the run and any hang that was seen."
	case ComparedToBaseline:
		if n.Number == 0 || n.Number == n.Total {
			return fmt.Sprintf("Known from the baseline: %d of %s.", n.Number, Count(n.Total, "finding"))
		}
		return fmt.Sprintf("Known from the baseline: %d of %s. New: %s.", n.Number, Count(n.Total, "finding"), n.Subject)
	case SearchCutShort:
		return "The search for lock-order cycles met its limit, so there may be more of them."
	default:
		return ""
	}
}

func (n Note) doubt() string {
	switch n.Kind {
	case SeparateLooks:
		return "It is pieced together from looks that were taken apart, so its threads may never have waited at the same time."
	case InferredLock:
		return "One thread's lock is not recorded anywhere, and was inferred from a pointer that the thread still has."
	case UnknownLock:
		return "Which mutex it was could not be recovered."
	case InferredHolder:
		return "The holders marked as inferred are not recorded in their locks, and were told from their code and stacks."
	case HolderBeforeFork:
		return "A lock names a thread from before a fork, which is taken to be the thread that forked."
	case HolderByRecording:
		return "The cycle rests on the recording, and a thread that is not in it could still end one of these waits."
	case UnknownHolder:
		return fmt.Sprintf("Who could end the wait for %s is unknown: %s.", n.Subject, n.Cause)
	case LocksMigrate:
		return "Goroutines and fibers move between threads with their locks, so the thread that took a lock may not be its holder."
	case AnyoneMayUnlock:
		return "Any thread or signal handler may unlock this sort of lock, and one could still do so."
	case MayBeIdle:
		return "The wait names nobody, and to idle for ever may be what the program intends."
	case MayBeCancelled:
		return "Another thread can proceed, and could cancel the join."
	case MayBeInterrupted:
		return "Another thread could cancel or complete the future, or interrupt its waiter."
	case MayGetCarrier:
		return "The scheduler could yet add a carrier thread."
	case MayBeSignalled:
		return fmt.Sprintf("Process %d has signal handlers, and a signal could end its wait.", n.Number)
	case MayHaveAlarm:
		return "One of the processes may have set an alarm to end itself, which cannot always be seen."
	case AwaitsCancellation:
		return "A select in it also ends when it is cancelled."
	case CatchesAlarm:
		return fmt.Sprintf("It is a deadlock unless process %d, which catches SIGALRM, gives up at an alarm.", n.Number)
	case BehindTimedWriter:
		return "A reader may only be held back by a writer that has a timeout."
	case MayHaveTimeout:
		return "A socket may have a timeout. To read it takes pidfd_getfd (Linux 5.6), which could not be used."
	case MayBeOpened:
		return "Any process could yet open " + n.Subject + ", and so end the wait."
	case HasTimer:
		return fmt.Sprintf("Process %d has a timer, whose signal may end its wait.", n.Number)
	case MayBeSupervising:
		return fmt.Sprintf("Process %d only waits for the one that hangs, and may just be supervising it.", n.Number)
	case HasPendingIO:
		return fmt.Sprintf("Process %d may have a pending io_uring request, which could end the wait.", n.Number)
	case MayBeWoken:
		return n.Subject + " could end one of the waits."
	case KeepsWaking:
		return fmt.Sprintf("Thread %d keeps being woken.", n.Number)
	case UnreadablePeer:
		return "A process that might end the wait could not be read; run lockspy as root to be sure."
	case PeersChurn:
		return "Processes start and exit too fast to be read, and one of them might end the wait."
	case EndInFlight:
		return "A descriptor is in flight through a unix socket, and whoever receives it might end the wait."
	case EndMaybeInFlight:
		return "A descriptor may be in flight through a unix socket, which cannot be seen before Linux 5.6."
	case RegisteredFiles:
		return "An io_uring has registered files that this kernel does not name, and one of them might end the wait."
	case PrivateDescriptors:
		return "A thread may have descriptors of its own. To tell that takes kcmp, which is refused."
	case OtherNamespace:
		return "A process in another PID namespace might end the wait, and cannot be made out from here."
	case UnrecordedOrder:
		return "The threads may be ordered by means that are not recorded, such as atomics or a flag that is polled. --confirm runs the command again to prove it."
	case NotSteered:
		return "A second run could not be steered into it. The program may go another way each time, or order these threads by means that are not recorded, such as atomics."
	default:
		return ""
	}
}

// Caveat returns a few words for a headline if the note is on something that a clear verdict must not hide, and else "".
func (n Note) Caveat() string {
	switch n.Kind {
	case IdlesOnHung:
		return fmt.Sprintf("it waits for process %d, which seems hung", n.Number)
	case BlockedDescendant:
		return fmt.Sprintf("its descendant %d is blocked", n.Number)
	case UncheckedFile, UncheckedGenerated, ChecksPaused, ChecksEnded:
		return "some code was not checked for data races"
	case UnlistedPeer:
		return "a wait leads to " + n.Subject + ", on no listed host"
	case NoSockets:
		return "some TCP connections cannot be followed"
	case UnseenGoroutines:
		return "goroutines' waits cannot be seen"
	case UnseenJava:
		return "java.util.concurrent's locks cannot be seen"
	case UnknownJVM:
		return "this version of Java is not known, so its locks cannot be seen"
	case UnreadableJavaHeap:
		return "Java's heap could not be read"
	case UnseenPython:
		return "the holders of Python's locks cannot be seen"
	case UnknownPython:
		return "this Python's frames and locks cannot be read"
	case UnseenGreenlets:
		return "greenlets' waits cannot be seen"
	case UnseenPythonTasks:
		return "the waits of " + n.Subject + "'s tasks cannot be seen"
	case UnseenVirtualThreads:
		return "the waits of some virtual threads cannot be seen"
	case UnseenTokio:
		return "the waits of Rust's async tasks cannot be seen"
	case UndecodableWait:
		return fmt.Sprintf("a thread waits for a %s that cannot be read", n.Subject)
	case UnknownHolder:
		return "who could end a wait is unknown"
	case CoreLacksPeers:
		return "a core file cannot show waits between processes"
	case CoreLacksFiles:
		return "of all hangs only cycles can be found in this core file"
	case RecordingIncomplete:
		return "the recording is incomplete"
	case SearchCutShort:
		return "the search for cycles met its limit"
	case UnseenLock:
		return fmt.Sprintf("a thread waits in %s, for a lock that is not understood", n.Subject)
	default:
		return ""
	}
}

// Count puts a number before a noun, and the noun in the plural if need be.
func Count(n int, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "s"):
		noun += "es"
	default:
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
