package heap

import "strconv"

// The types of asyncio that are written in C.
const (
	Future = "_asyncio.Future"
	Task   = "_asyncio.Task"
)

// Tasks returns the interpreter's asyncio tasks that are not done.
func (in Interpreter) Tasks() (tasks []Object) {
	h := in.h
	add := func(task Object) {
		if task.Is(Task) && task.IsPending() {
			tasks = append(tasks, task)
		}
	}
	if h.Minor >= 14 {
		for _, t := range in.Threads() {
			head := t.addr + h.thread.tasks
			for node, steps := h.word(head), 0; node != head && node != 0 && steps < mostItems; node, steps = h.word(node), steps+1 {
				add(h.Containing(node - h.task.awaited - 32))
			}
		}
		return tasks
	}
	registry := "_scheduled_tasks"
	if h.Minor < 12 {
		registry = "_all_tasks"
	}
	for _, reference := range in.Module("asyncio.tasks").Attr(registry).Attr("data").Items() {
		add(reference.Referent())
	}
	return tasks
}

// IsPending reports whether the object is a Future that has no result yet.
func (o Object) IsPending() bool { return o.Is(Future) && uint32(o.word(o.h.task.state)) == 0 }

// Loop returns a Future's event loop.
func (o Object) Loop() Object { return o.field(0) }

// FirstCallback returns the first function that a Future will call when it is done.
func (o Object) FirstCallback() Object { return o.field(8) }

// Awaited returns the Future that a Task is waiting for.
func (o Object) Awaited() Object { return o.field(o.h.task.awaited) }

// Coroutine returns what a Task runs.
func (o Object) Coroutine() Object { return o.field(o.h.task.awaited + 8) }

// TaskName returns a Task's name. From 3.12 one that nobody has asked for is only a number.
func (o Object) TaskName() string {
	name := o.field(o.h.task.awaited + 16)
	if name.Is("int") {
		return "Task-" + strconv.FormatUint(name.Uint(), 10)
	}
	return name.Str()
}
