package kernel

import (
	"fmt"
	"slices"

	"lockspy/model"
	"lockspy/mutexstate"
)

// SystemVSemaphore recognises semop. The kernel records only the last process to have changed a semaphore.
// If that left too little for the waiter, it took from it too, and so is inferred to hold it.
func SystemVSemaphore(w *mutexstate.Waiter) *mutexstate.Wait {
	const mostOperations, size, undo = 500, 6, 0x1000 // struct sembuf: number, change and flags in 16 bits each
	call := w.Thread.Call
	if call.Name != "semop" && call.Name != "semtimedop" {
		return nil
	}
	set := int(int32(call.Args[0]))
	for operation := range slices.Chunk(w.Target.Read(call.Args[1], size*int(min(call.Args[2], mostOperations))), size) {
		number, change, flags := int(uint16(operation.U32(0))), int(int16(operation.U32(2))), operation.U32(2)>>16
		state, known := w.Kernel.Semaphore(w.Target.PID, set, number)
		if change > 0 || known && (change == 0 && state.Value == 0 || change < 0 && state.Value >= -change) {
			continue // this one would not block
		}
		key := model.Key{Kind: model.Semaphore, PID: w.Target.PID, Inode: uint64(set), Address: model.Address(number), Variant: "System V"}
		wait := mutexstate.NewWait(key, fmt.Sprintf("System V semaphore %d of set %d", number, set))
		if w.AllowForAlarm(wait); call.Name == "semtimedop" && call.Args[3] != 0 {
			wait.Timed, wait.Alarm = true, false
		}
		if !known {
			return wait
		}
		wait.Detail = fmt.Sprintf("value %d", state.Value)
		switch _, lives := w.Kernel.Task(state.LastPID); {
		case state.LastPID == 0 || state.LastPID == w.Target.PID:
		case !lives:
			wait.Detail += fmt.Sprintf(", last changed by process %d, which has ended", state.LastPID)
		default:
			need := model.Need{Signal: w.Target.CatchesRoutineSignals(), Holders: []model.Holder{{
				PID: state.LastPID, Evidence: model.Inferred, Source: fmt.Sprintf("process %d changed it last", state.LastPID),
			}}}
			// Without SEM_UNDO it may be no lock, and then any relative may post it.
			if flags&undo == 0 {
				need.Anyone = true
				for _, child := range slices.Concat(w.Kernel.Children(state.LastPID), w.Kernel.Children(w.Target.PID)) {
					need.Holders = append(need.Holders, model.Holder{PID: child.PID, Vague: true})
				}
			}
			wait.Needs = []model.Need{need}
		}
		return withWaysOut(w, wait)
	}
	return nil
}
