package heap

// uvloop's classes are compiled by Cython, and publish none of their fields. These are as loop.pxd and cbhandles.pxd declare them.
const (
	uvLoop, uvTimer = "uvloop.loop.Loop", "uvloop.loop.TimerHandle"

	uvCallback, uvArguments = 8, 16 // in a TimerHandle, after its table of C methods
	// uvFields covers those of a Loop that come before its receive buffer.
	uvFields = 512
)

// Timer is a call that an event loop will make at some time.
type Timer struct{ Callback, Arguments Object }

// Timers returns those of an event loop, and whether it is of a kind whose timers can be read.
func (o Object) Timers() (timers []Timer, known bool) {
	if !o.Is(uvLoop) {
		scheduled := o.Attr("_scheduled")
		for _, handle := range scheduled.Items() {
			timers = append(timers, Timer{handle.Attr("_callback"), handle.Attr("_args")})
		}
		return timers, scheduled.Is("list")
	}
	// Their set has its place by the release, so it is told by what it holds.
	for offset := uint64(0); offset < uvFields && len(timers) == 0; offset += 8 {
		if set := o.field(offset); set.Is("set") {
			known = true
			for _, handle := range set.Items() {
				if handle.Is(uvTimer) {
					timers = append(timers, Timer{handle.field(uvCallback), handle.field(uvArguments)})
				}
			}
		}
	}
	return timers, known
}
