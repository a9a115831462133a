package cpython

import (
	"slices"
	"strings"

	"lockspy/internal/list"
	"lockspy/runtimes/cpython/heap"
)

// The standard library keeps calls that are on no stack yet: for a time, for a free worker, or for input.

const timerClass, workItem, socketServer = "threading.Timer", poolModule + "._WorkItem", "socketserver.BaseServer"

// workSource returns the Timer, scheduler, event loop, server, pool's queue or job whose callbacks a frame makes.
func workSource(f heap.Frame) (source heap.Object, ok bool) {
	switch {
	case f.Is("threading", "run") && f.Local("self").Is(timerClass), runsLoop(f), f.Is(poolModule, "run"), f.Is("socketserver", "serve_forever", "handle_request"), f.Is("sched", "run"):
		return f.Local("self"), true
	case f.Is(poolModule, "_worker"):
		return f.Local("work_queue"), true
	default:
		return source, false
	}
}

// callbacksOf returns those of a workSource, with their arguments.
func callbacksOf(source heap.Object) (callbacks []heap.Object) {
	switch {
	case source.Is(timerClass):
		return append(source.Attr("args").Items(), source.Attr("function"))
	case source.Is(socketServer):
		return []heap.Object{source.Attr("RequestHandlerClass"), source.Attr("application")}
	case source.Is("sched.scheduler"):
		for _, event := range source.Attr("_queue").Items() {
			for _, field := range event.Items() { // among them the function and its arguments
				callbacks = append(append(callbacks, field), field.Items()...)
			}
		}
	case source.Is(workItem):
		return source.Attr("future").Attr("_done_callbacks").Items()
	case source.Is(baseLoop):
		for _, handle := range handlesOf(source) {
			callbacks = append(append(callbacks, handle.Attr("_callback")), handle.Attr("_args").Items()...)
		}
	default:
		for _, item := range source.Items() {
			function, arguments := item.Attr("fn"), item.Attr("args")
			if task := item.Attr("task").Items(); len(task) > 1 { // from 3.14
				function, arguments = task[0], task[1]
			}
			callbacks = append(append(append(callbacks, function), arguments.Items()...), callbacksOf(item)...)
		}
	}
	return callbacks
}

// handlesOf returns what an event loop will call: soon, at some time, for a signal, or when a descriptor is ready.
func handlesOf(loop heap.Object) []heap.Object {
	handles := append(loop.Attr("_ready").Items(), loop.Attr("_scheduled").Items()...)
	for _, handle := range loop.Attr("_signal_handlers").Entries() {
		handles = append(handles, handle)
	}
	for _, key := range loop.Attr("_selector").Attr("_fd_to_key").Entries() {
		if fields := key.Items(); len(fields) > 0 { // the last has the reader and the writer
			handles = append(handles, fields[len(fields)-1].Items()...)
		}
	}
	return handles
}

// unwrapped returns a callback with all that the standard library has wrapped in it.
func unwrapped(callback heap.Object) []heap.Object {
	const most = 64
	all := []heap.Object{callback}
	for i := 0; i < len(all) && i < most; i++ {
		all = append(all, wrappedIn(all[i])...)
	}
	return all
}

func wrappedIn(o heap.Object) []heap.Object {
	switch {
	case o.Is("functools.partial"):
		inner := append(o.Attr("args").Items(), o.Attr("func"))
		for _, value := range o.Attr("keywords").Entries() {
			inner = append(inner, value)
		}
		return inner
	case o.Self().Is("asyncio.transports.BaseTransport"):
		return []heap.Object{o.Self().Attr("_protocol")}
	case o.Is("asyncio.sslproto.SSLProtocol"):
		return []heap.Object{o.Attr("_app_protocol")}
	case o.Is("function") && o.Code() != nil && o.Code().InLibrary: // such as the factory that start_server makes
		return o.Captured()
	default:
		return nil
	}
}

// handlerMethods returns the methods that the standard library calls on a protocol or a request handler, or on an instance of such a class.
func handlerMethods(o heap.Object) []heap.Object {
	isHandler := func(method string) bool { return o.Attr(method).Is("function") }
	if !isHandler("connection_made") && !isHandler("handle") {
		return nil
	}
	return list.Filter(o.Methods(), func(method heap.Object) bool {
		name := method.Code().Name
		return strings.HasSuffix(name, "_received") || strings.HasPrefix(name, "do_") || slices.Contains([]string{
			"connection_made", "connection_lost", "buffer_updated", "pause_writing", "resume_writing", "pipe_connection_lost", "process_exited",
			"setup", "handle", "finish",
		}, name)
	})
}
