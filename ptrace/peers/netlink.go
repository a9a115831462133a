package peers

import (
	"encoding/binary"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// netlink is a socket to the kernel. The libraries for it import package net, which would link the C library.
type netlink struct {
	fd    int
	reply []byte
}

// openNetlink opens one in the network namespace of a process, or returns nil.
func openNetlink(pid, protocol int) (n *netlink) {
	inNamespace(pid, "net", unix.CLONE_NEWNET, func(entered bool) {
		if !entered {
			return
		}
		if fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, protocol); err == nil {
			n = &netlink{fd, make([]byte, 32<<10)}
		}
	})
	return n
}

func (n *netlink) close() {
	if n != nil {
		_ = unix.Close(n.fd)
	}
}

// ask sends a request, hands over each message of the reply, and reports whether that came whole.
// The kernel answers during the calls themselves, so nothing has to be waited for.
func (n *netlink) ask(kind, flags uint16, body []byte, each func(message []byte)) bool {
	header := unix.NlMsghdr{Len: uint32(unix.SizeofNlMsghdr + len(body)), Type: kind, Flags: unix.NLM_F_REQUEST | flags}
	request, _ := binary.Append(nil, binary.NativeEndian, header)
	if _, err := unix.Write(n.fd, append(request, body...)); err != nil {
		return false
	}
	for {
		size, err := unix.Read(n.fd, n.reply)
		if err != nil {
			return false
		}
		messages, _ := syscall.ParseNetlinkMessage(n.reply[:size])
		for _, m := range messages {
			if m.Header.Type == unix.NLMSG_DONE || m.Header.Type == unix.NLMSG_ERROR { // each starts with an errno
				return len(m.Data) >= 4 && binary.NativeEndian.Uint32(m.Data) == 0
			}
			if each(m.Data); flags&unix.NLM_F_DUMP == 0 {
				return true
			}
		}
	}
}

// attribute returns the value of the first attribute of a type, or nil.
// Each starts with its length and its type, and is padded to four bytes.
func attribute(attributes []byte, kind uint16) []byte {
	for len(attributes) >= unix.SizeofNlAttr {
		size := int(binary.NativeEndian.Uint16(attributes))
		if size < unix.SizeofNlAttr || size > len(attributes) {
			break
		}
		if binary.NativeEndian.Uint16(attributes[2:])&^(unix.NLA_F_NESTED|unix.NLA_F_NET_BYTEORDER) == kind {
			return attributes[unix.SizeofNlAttr:size]
		}
		attributes = attributes[min((size+3)&^3, len(attributes)):]
	}
	return nil
}

// newAttribute encodes one whose value is all the parts.
func newAttribute(kind uint16, parts ...[]byte) []byte {
	value := slices.Concat(parts...)
	header, _ := binary.Append(nil, binary.NativeEndian, unix.NlAttr{Len: uint16(unix.SizeofNlAttr + len(value)), Type: kind})
	return slices.Concat(header, value, make([]byte, -len(value)&3))
}
