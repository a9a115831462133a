package heap

import "strconv"

// asyncio has its types both in C and in Python. nest_asyncio, for one, uses the latter.
const (
	nativeFuture, nativeTask = "_asyncio.Future", "_asyncio.Task"
	pythonFuture, pythonTask = "asyncio.futures.Future", "asyncio.tasks.Task"
)

// Tasks returns the interpreter's asyncio tasks that are not done, and the class of one that only acts as a Task, if there is any.
func (in Interpreter) Tasks() (tasks []Object, foreign string) {
	h := in.h
	add := func(task Object) {
		switch {
		case !task.IsTask() && task.Attr("_asyncio_future_blocking").Addr != 0 && task.isAlive():
			foreign = task.TypeName()
		case task.IsTask() && task.IsPending():
			tasks = append(tasks, task)
		}
	}
	if h.Minor >= 14 { // the registry then has only those in Python
		for _, t := range in.Threads() {
			head := t.addr + h.thread.tasks
			for node, steps := h.word(head), 0; node != head && node != 0 && steps < mostItems; node, steps = h.word(node), steps+1 {
				add(h.Containing(node - h.task.awaited - 32))
			}
		}
	}
	registry := "_scheduled_tasks"
	if h.Minor < 12 {
		registry = "_all_tasks"
	}
	for _, reference := range in.Module("asyncio.tasks").Attr(registry).Attr("data").Items() {
		add(reference.Referent())
	}
	return tasks, foreign
}

// IsTask reports whether the object is a Task.
func (o Object) IsTask() bool { return o.Is(nativeTask, pythonTask) }

// IsPending reports whether the object is a Future that has no result yet.
func (o Object) IsPending() bool {
	return o.Is(nativeFuture) && uint32(o.word(o.h.task.state)) == 0 || o.Is(pythonFuture) && o.Attr("_state").Str() == "PENDING"
}

// futureField returns a field of a Future or a Task, by its name in Python or its offset in C.
func (o Object) futureField(name string, offset uint64) Object {
	if o.Is(pythonFuture) {
		return o.Attr(name)
	}
	return o.field(offset)
}

// Loop returns a Future's event loop.
func (o Object) Loop() Object { return o.futureField("_loop", 0) }

// FirstCallback returns the first function that a Future will call when it is done.
func (o Object) FirstCallback() Object {
	if o.Is(pythonFuture) {
		return o.Attr("_callbacks").itemAt(0).itemAt(0)
	}
	return o.field(8)
}

// Callbacks returns all the functions that a Future will call when it is done.
func (o Object) Callbacks() (functions []Object) {
	if o.Is(nativeFuture) {
		functions = append(functions, o.FirstCallback())
	} else if !o.Is(pythonFuture) {
		return nil
	}
	for _, withContext := range o.futureField("_callbacks", 24).Items() {
		functions = append(functions, withContext.itemAt(0))
	}
	return functions
}

// Awaited returns the Future that a Task is waiting for.
func (o Object) Awaited() Object { return o.futureField("_fut_waiter", o.h.task.awaited) }

// Coroutine returns what a Task runs.
func (o Object) Coroutine() Object { return o.futureField("_coro", o.h.task.awaited+8) }

// TaskName returns a Task's name. From 3.12 one that nobody has asked for is only a number.
func (o Object) TaskName() string {
	name := o.futureField("_name", o.h.task.awaited+16)
	if name.Is("int") {
		return "Task-" + strconv.FormatUint(name.Uint(), 10)
	}
	return name.Str()
}
