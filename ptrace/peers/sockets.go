package peers

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"lockspy/internal/procfs"
	"lockspy/model"
	"lockspy/snapshot"
)

// Connection implements snapshot.Kernel.
func (k *Kernel) Connection(d snapshot.Descriptor) (c snapshot.Connection) {
	socket := fileOf(d)
	var peer uint64
	// Where the protocol is not told, both are tried.
	protocol := socket.protocol()
	if protocol == "" || strings.HasPrefix(protocol, "TCP") {
		c, peer = k.tcpTable(d.TID).connection(socket.inode())
	}
	if protocol == "" && c.Name == "" || strings.HasPrefix(protocol, "UNIX") {
		state, known := socket.unixState()
		peer, c.Accepted, c.Refused = state.peer, state.named, !known && protocol != ""
		if known || c.Refused {
			c.Name = "unix socket " + strconv.FormatUint(socket.inode(), 10)
		}
	}
	// A connection that has not been accepted has no inode yet.
	c.Local, c.Peer = peer != 0, snapshot.Descriptor{PID: d.PID, Target: socketName(peer)}
	return c
}

func socketName(inode uint64) string { return fmt.Sprintf("socket:[%d]", inode) }

func (f openFile) isSocket() bool { return strings.HasPrefix(f.target, "socket:[") }

// inode is that of a pipe or a socket, whose name has it.
func (f openFile) inode() uint64 {
	_, number, _ := strings.Cut(f.target, "[")
	inode, _ := strconv.ParseUint(strings.TrimSuffix(number, "]"), 10, 64)
	return inode
}

// protocol returns a socket's, such as "TCPv6" or "UNIX-STREAM", or "" if that is refused.
func (f openFile) protocol() string {
	var name [32]byte
	n, _ := unix.Getxattr(f.path("fd"), "system.sockprotoname", name[:])
	return string(name[:max(n, 0)])
}

// unixState is what sock_diag tells of a unix socket.
type unixState struct {
	peer   uint64 // an inode, or 0
	named  bool   // as a listener is, and so what it has accepted
	unread bool   // some of what it has sent has not been received
}

func (f openFile) unixState() (state unixState, known bool) {
	const showName, showPeer, showQueues = 1, 4, 16
	const nameAttribute, peerAttribute, queuesAttribute, messageSize, listening = 0, 2, 4, 16, 10
	socket := diagSocket(f.via)
	if socket < 0 {
		return state, false
	}
	defer unix.Close(socket)
	request := struct { // struct unix_diag_req
		unix.NlMsghdr
		family              uint32
		states, inode, show uint32
		cookie              [2]uint32
	}{
		NlMsghdr: unix.NlMsghdr{Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST},
		family:   unix.AF_UNIX, inode: uint32(f.inode()), show: showName | showPeer | showQueues, cookie: [2]uint32{^uint32(0), ^uint32(0)},
	}
	request.Len = uint32(unsafe.Sizeof(request))
	if _, err := unix.Write(socket, unsafe.Slice((*byte)(unsafe.Pointer(&request)), request.Len)); err != nil {
		return state, false
	}
	reply, native := make([]byte, 256), binary.NativeEndian
	n, _ := unix.Read(socket, reply)
	at := unix.SizeofNlMsghdr + messageSize
	if n < at || native.Uint16(reply[4:]) != unix.SOCK_DIAG_BY_FAMILY {
		return state, false
	}
	// Each attribute starts with its length and its type, and is padded to four bytes.
	for ; at+8 <= n; at += max(4, int(native.Uint16(reply[at:])+3)&^3) {
		switch native.Uint16(reply[at+2:]) {
		case nameAttribute:
			state.named = true
		case peerAttribute:
			state.peer = uint64(native.Uint32(reply[at+4:]))
		case queuesAttribute: // a listener gives its backlog there
			state.unread = reply[unix.SizeofNlMsghdr+2] != listening && native.Uint32(reply[at+8:]) != 0
		}
	}
	return state, true
}

// diagSocket opens a sock_diag socket in the network namespace of a process, or returns -1.
func diagSocket(pid int) (socket int) {
	inNamespace(pid, "net", unix.CLONE_NEWNET, func(bool) { // from outside, the socket is not found
		socket, _ = unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.NETLINK_SOCK_DIAG)
	})
	return socket
}

// tcpTable is the established connections of one network namespace.
type tcpTable struct {
	byInode   map[uint64]*tcpSocket
	byEnds    map[[2]netip.AddrPort]*tcpSocket
	listening map[uint16]bool // by port
}

type tcpSocket struct {
	local, remote  netip.AddrPort
	inode          uint64
	unsent, unread int
}

func (k *Kernel) tcpTable(pid int) *tcpTable {
	return remember(&k.tcpTables, namespace(procfs.Path(pid, "ns/net")), func() *tcpTable { return readTCP(pid) })
}

func readTCP(pid int) *tcpTable {
	const established, listening = "01", "0A"
	table := &tcpTable{byInode: map[uint64]*tcpSocket{}, byEnds: map[[2]netip.AddrPort]*tcpSocket{}, listening: map[uint16]bool{}}
	for _, name := range []string{"net/tcp", "net/tcp6"} {
		text, _ := procfs.Root.Text(procfs.Path(pid, name))
		for line := range strings.Lines(text) {
			// sl local remote state tx_queue:rx_queue timer retransmits uid timeout inode
			if f := strings.Fields(line); len(f) > 9 && f[3] == listening {
				table.listening[parseEnd(f[1]).Port()] = true
			} else if len(f) > 9 && f[3] == established {
				s := &tcpSocket{
					local: parseEnd(f[1]), remote: parseEnd(f[2]),
				}
				unsent, unread, _ := strings.Cut(f[4], ":")
				s.unsent, s.unread = hexadecimal(unsent), hexadecimal(unread)
				s.inode, _ = strconv.ParseUint(f[9], 10, 64)
				table.byInode[s.inode], table.byEnds[[2]netip.AddrPort{s.local, s.remote}] = s, s
			}
		}
	}
	return table
}

func hexadecimal(text string) int {
	number, _ := strconv.ParseUint(text, 16, 32)
	return int(number)
}

// parseEnd reads ADDRESS:PORT in hexadecimal, the address in little-endian words.
func parseEnd(text string) netip.AddrPort {
	address, port, _ := strings.Cut(text, ":")
	raw, _ := hex.DecodeString(address)
	for word := range slices.Chunk(raw, 4) {
		slices.Reverse(word)
	}
	ip, _ := netip.AddrFromSlice(raw)
	return netip.AddrPortFrom(ip.Unmap(), uint16(hexadecimal(port)))
}

func (t *tcpTable) connection(inode uint64) (c snapshot.Connection, peerInode uint64) {
	own := t.byInode[inode]
	if own == nil {
		return c, 0
	}
	c.Name = fmt.Sprintf("TCP %v to %v", own.local, own.remote)
	c.Ends, c.Outgoing = model.Ends{Local: own.local, Remote: own.remote}, own.unsent > 0
	c.Accepted = t.listening[own.local.Port()]
	peer := t.byEnds[[2]netip.AddrPort{own.remote, own.local}]
	if peer == nil {
		return c, 0
	}
	c.Incoming, c.PeerDrained = peer.unsent > 0, peer.unread == 0
	return c, peer.inode
}
