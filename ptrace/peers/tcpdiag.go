package peers

import (
	"encoding/binary"
	"net/netip"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"lockspy/internal/procfs"
	"lockspy/model"
)

// tcpDump is the TCP sockets of one network namespace, with the counters that /proc lacks.
type tcpDump struct {
	byInode map[uint64]*dumpedSocket
	byEnds  map[model.Ends]*dumpedSocket
	// listeners and backlogs are by port. A connection in a backlog has no inode yet.
	listeners, backlogs map[uint16][]*dumpedSocket
}

type dumpedSocket struct {
	model.SocketEnd
	inode     uint64
	listening bool
}

// tcpDump returns nil if it is refused.
func (k *Kernel) tcpDump(pid int) *tcpDump {
	return remember(&k.tcpDumps, namespace(procfs.Path(pid, "ns/net")), func() *tcpDump { return dumpTCP(pid) })
}

// The attributes and states of linux/inet_diag.h.
const (
	diagInfo, diagMemory       = 2, 7
	tcpEstablished, tcpListens = 1, 10
)

func dumpTCP(pid int) *tcpDump {
	diag := openNetlink(pid, unix.NETLINK_SOCK_DIAG)
	if diag == nil {
		return nil
	}
	defer diag.close()
	d := &tcpDump{map[uint64]*dumpedSocket{}, map[model.Ends]*dumpedSocket{}, map[uint16][]*dumpedSocket{}, map[uint16][]*dumpedSocket{}}
	for _, family := range []byte{unix.AF_INET, unix.AF_INET6} {
		request := make([]byte, 56) // struct inet_diag_req_v2
		request[0], request[1], request[2] = family, unix.IPPROTO_TCP, 1<<(diagInfo-1)|1<<(diagMemory-1)
		binary.NativeEndian.PutUint32(request[4:], 1<<tcpEstablished|1<<tcpListens)
		if !diag.ask(unix.SOCK_DIAG_BY_FAMILY, unix.NLM_F_DUMP, request, d.add) {
			return nil
		}
	}
	return d
}

// add reads a struct inet_diag_msg and its attributes.
func (d *tcpDump) add(message []byte) {
	const size = 72
	if len(message) < size {
		return
	}
	end := func(port, address int) netip.AddrPort {
		ip := netip.AddrFrom16([16]byte(message[address:])).Unmap()
		if message[0] == unix.AF_INET {
			ip = netip.AddrFrom4([4]byte(message[address:]))
		}
		return netip.AddrPortFrom(ip, binary.BigEndian.Uint16(message[port:]))
	}
	word := func(at int) int { return int(binary.NativeEndian.Uint32(message[at:])) }
	s := &dumpedSocket{inode: uint64(word(68)), listening: message[1] == tcpListens}
	s.Local, s.Remote, s.Unread, s.Unsent, s.Backlog = end(4, 8), end(6, 24), word(56), word(60), s.inode == 0
	s.Traffic = trafficOf(attribute(message[size:], diagInfo), attribute(message[size:], diagMemory))
	switch port := s.Local.Port(); {
	case s.listening:
		d.byInode[s.inode], d.listeners[port] = s, append(d.listeners[port], s)
	case s.Backlog:
		d.byEnds[s.Ends], d.backlogs[port] = s, append(d.backlogs[port], s)
	default:
		d.byEnds[s.Ends], d.byInode[s.inode] = s, s
	}
}

// trafficOf reads a struct tcp_info, which has counted bytes since Linux 4.1 and told the window since 6.2.
func trafficOf(rawInfo, memory []byte) *model.Traffic {
	var info unix.TCPInfo
	size := uintptr(copy(unsafe.Slice((*byte)(unsafe.Pointer(&info)), unsafe.Sizeof(info)), rawInfo))
	if size <= unsafe.Offsetof(info.Bytes_received) || len(memory) < 8 {
		return nil
	}
	// The window closes only once half of the buffer is used. With all of it used, segments are dropped whatever the window.
	used, buffer := binary.NativeEndian.Uint32(memory), binary.NativeEndian.Uint32(memory[4:])
	full := used >= buffer/2
	if size > unsafe.Offsetof(info.Rcv_wnd) {
		full = info.Rcv_wnd == 0 || used >= buffer-buffer/16
	}
	ago := func(milliseconds uint32) model.Age { return model.Age(time.Duration(milliseconds) * time.Millisecond) }
	return &model.Traffic{
		Acked: info.Bytes_acked, Received: info.Bytes_received, Full: full,
		SinceSent: ago(info.Last_data_sent), SinceReceived: ago(info.Last_data_recv),
	}
}

// acceptors returns the listeners that a connection in a backlog may be queued at.
func (d *tcpDump) acceptors(s *dumpedSocket) (found []*dumpedSocket) {
	for _, listener := range d.listeners[s.Local.Port()] {
		if address := listener.Local.Addr(); address.IsUnspecified() || address == s.Local.Addr() {
			found = append(found, listener)
		}
	}
	return found
}
