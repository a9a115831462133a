package model

import (
	"cmp"
	"net/netip"

	"lockspy/internal/list"
)

// OutOfSight ends the Detail of a socket for as long as its far end has not been found.
const OutOfSight = ", peer out of sight"

// Ends are the two addresses of a TCP connection, as one of its sockets has them.
type Ends struct {
	Local  netip.AddrPort `json:"local,omitzero"`
	Remote netip.AddrPort `json:"remote,omitzero"`
}

// Reversed returns the ends as the peer has them.
func (e Ends) Reversed() Ends { return Ends{e.Remote, e.Local} }

// SocketEnd is one end of a TCP connection.
type SocketEnd struct {
	Host string `json:"host,omitempty"`
	Ends
	// Translated are the ends as they are outside the host, if its NAT changes them.
	Translated Ends `json:"translated,omitzero"`
	// PIDs are the processes that have it open or, while it is in a Backlog, that could accept it.
	PIDs    []int `json:"pids"`
	Backlog bool  `json:"backlog,omitempty"`
	// Unsent and Unread are the bytes in its two queues.
	Unsent int `json:"unsent,omitempty"`
	Unread int `json:"unread,omitempty"`
	// Traffic is nil if the kernel would not tell.
	Traffic *Traffic `json:"traffic,omitempty"`
}

// Traffic is what has passed through a socket.
type Traffic struct {
	// Acked counts the bytes that the peer has acknowledged, and one more at the end that connected.
	Acked    uint64 `json:"acked"`
	Received uint64 `json:"received"`
	// SinceSent and SinceReceived are how long ago data last passed.
	SinceSent     Age `json:"since_sent"`
	SinceReceived Age `json:"since_received"`
	// Full is set if it takes no more until its process reads.
	Full bool `json:"full,omitempty"`
}

// Motion is what two looks at a connection have shown.
type Motion string

// The kinds of motion.
const (
	Still  Motion = "still" // no byte moved, and no thread that its wait rests on ran
	Moving Motion = "moving"
)

// Outside returns the ends as another host sees them.
func (s *SocketEnd) Outside() Ends { return cmp.Or(s.Translated, s.Ends) }

// Processes identifies those that have the socket.
func (s *SocketEnd) Processes() []ProcessID {
	return list.Map(s.PIDs, func(pid int) ProcessID { return ProcessID{s.Host, pid} })
}

// IsQueued reports whether the peer's last word has yet to be picked up.
func (s *SocketEnd) IsQueued() bool { return s.Backlog || s.Unread > 0 }

// OwesAnswer reports whether the peer may have had the last word.
func (s *SocketEnd) OwesAnswer() bool {
	return s.IsQueued() || s.Traffic == nil || s.Traffic.SinceReceived <= s.Traffic.SinceSent
}
