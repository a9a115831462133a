package peers

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"net/netip"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"lockspy/internal/procfs"
	"lockspy/snapshot"
)

// Connection implements snapshot.Kernel.
func (k *Kernel) Connection(d snapshot.Descriptor) (c snapshot.Connection, ok bool) {
	var inode, peer uint64
	if _, err := fmt.Sscanf(d.Target, "socket:[%d]", &inode); err != nil {
		return c, false
	}
	var protocol [32]byte
	n, _ := unix.Getxattr(openFile{via: d.PID, fd: d.FD}.path("fd"), "system.sockprotoname", protocol[:])
	switch name := string(protocol[:max(n, 0)]); {
	case strings.HasPrefix(name, "UNIX"):
		c.Name, peer = "unix socket "+strconv.FormatUint(inode, 10), unixPeer(d.PID, inode)
	case strings.HasPrefix(name, "TCP"):
		c, peer = k.tcpTable(d.PID).connection(inode)
	}
	c.Peer = snapshot.Descriptor{PID: d.PID, Target: fmt.Sprintf("socket:[%d]", peer)}
	return c, peer != 0 // a connection that has not been accepted has no inode yet
}

// unixPeer asks sock_diag for the inode at the other end of a unix socket, or returns 0.
func unixPeer(pid int, inode uint64) uint64 {
	const showPeer, peerAttribute, messageSize = 4, 2, 16
	socket := diagSocket(pid)
	if socket < 0 {
		return 0
	}
	defer unix.Close(socket)
	request := struct { // struct unix_diag_req
		unix.NlMsghdr
		family              uint32
		states, inode, show uint32
		cookie              [2]uint32
	}{
		NlMsghdr: unix.NlMsghdr{Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST},
		family:   unix.AF_UNIX, inode: uint32(inode), show: showPeer, cookie: [2]uint32{^uint32(0), ^uint32(0)},
	}
	request.Len = uint32(unsafe.Sizeof(request))
	if _, err := unix.Write(socket, unsafe.Slice((*byte)(unsafe.Pointer(&request)), request.Len)); err != nil {
		return 0
	}
	reply := make([]byte, 256)
	n, _ := unix.Read(socket, reply)
	const attribute = unix.SizeofNlMsghdr + messageSize
	if n < attribute+8 || binary.NativeEndian.Uint16(reply[4:]) != unix.SOCK_DIAG_BY_FAMILY ||
		binary.NativeEndian.Uint16(reply[attribute+2:]) != peerAttribute {
		return 0
	}
	return uint64(binary.NativeEndian.Uint32(reply[attribute+4:]))
}

// diagSocket opens a sock_diag socket in the network namespace of a process, or returns -1.
func diagSocket(pid int) int {
	result := make(chan int)
	go func() {
		if theirs := procfs.Path(pid, "ns/net"); namespace(theirs) != namespace("/proc/thread-self/ns/net") {
			runtime.LockOSThread() // for good, so that the thread ends with its namespace
			if fd, err := procfs.Root.OpenFile(theirs); err == nil {
				_ = unix.Setns(fd, unix.CLONE_NEWNET) // without the right, the socket is not found
				_ = unix.Close(fd)
			}
		}
		socket, _ := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.NETLINK_SOCK_DIAG)
		result <- socket
	}()
	return <-result
}

func namespace(link string) string {
	name, _ := procfs.Root.Link(link)
	return name
}

// tcpTable is the established connections of one network namespace.
type tcpTable struct {
	byInode map[uint64]*tcpSocket
	byEnds  map[[2]netip.AddrPort]*tcpSocket
}

type tcpSocket struct {
	local, remote  netip.AddrPort
	inode          uint64
	unsent, unread bool
}

func (k *Kernel) tcpTable(pid int) *tcpTable {
	return remember(&k.tcpTables, namespace(procfs.Path(pid, "ns/net")), func() *tcpTable { return readTCP(pid) })
}

func readTCP(pid int) *tcpTable {
	const established, empty = "01", "00000000"
	table := &tcpTable{byInode: map[uint64]*tcpSocket{}, byEnds: map[[2]netip.AddrPort]*tcpSocket{}}
	for _, name := range []string{"net/tcp", "net/tcp6"} {
		text, _ := procfs.Root.Text(procfs.Path(pid, name))
		for line := range strings.Lines(text) {
			// sl local remote state tx_queue:rx_queue timer retransmits uid timeout inode
			if f := strings.Fields(line); len(f) > 9 && f[3] == established {
				s := &tcpSocket{
					local: parseEnd(f[1]), remote: parseEnd(f[2]),
					unsent: !strings.HasPrefix(f[4], empty), unread: !strings.HasSuffix(f[4], empty),
				}
				s.inode, _ = strconv.ParseUint(f[9], 10, 64)
				table.byInode[s.inode], table.byEnds[[2]netip.AddrPort{s.local, s.remote}] = s, s
			}
		}
	}
	return table
}

// parseEnd reads ADDRESS:PORT in hexadecimal, the address in little-endian words.
func parseEnd(text string) netip.AddrPort {
	address, port, _ := strings.Cut(text, ":")
	raw, _ := hex.DecodeString(address)
	for word := range slices.Chunk(raw, 4) {
		slices.Reverse(word)
	}
	ip, _ := netip.AddrFromSlice(raw)
	number, _ := strconv.ParseUint(port, 16, 16)
	return netip.AddrPortFrom(ip.Unmap(), uint16(number))
}

func (t *tcpTable) connection(inode uint64) (c snapshot.Connection, peerInode uint64) {
	own := t.byInode[inode]
	if own == nil {
		return c, 0
	}
	c.Name = fmt.Sprintf("TCP %v to %v", own.local, own.remote)
	peer := t.byEnds[[2]netip.AddrPort{own.remote, own.local}]
	if peer == nil {
		return c, 0
	}
	c.Incoming, c.PeerDrained = peer.unsent, !peer.unread
	return c, peer.inode
}

// SocketTimeout implements snapshot.Kernel. Only a copy of the descriptor can tell, and
// taking one moves the socket to our traffic class, so that must be the process's own.
func (*Kernel) SocketTimeout(d snapshot.Descriptor, write bool) (timed, known bool) {
	if trafficClass(procfs.Path(d.PID, "cgroup")) != trafficClass("/proc/self/cgroup") {
		return false, false
	}
	process, err := unix.PidfdOpen(d.PID, 0)
	if err != nil {
		return false, false
	}
	defer unix.Close(process)
	socket, err := unix.PidfdGetfd(process, d.FD, 0)
	if err != nil {
		return false, false
	}
	defer unix.Close(socket)
	option := unix.SO_RCVTIMEO
	if write {
		option = unix.SO_SNDTIMEO
	}
	timeout, err := unix.GetsockoptTimeval(socket, unix.SOL_SOCKET, option)
	return err == nil && timeout.Nano() != 0, err == nil
}

// trafficClass returns the lines of a cgroup file for version 1's net_cls and net_prio.
func trafficClass(cgroupFile string) (lines string) {
	text, _ := procfs.Root.Text(cgroupFile)
	for line := range strings.Lines(text) {
		if fields := strings.SplitN(line, ":", 3); len(fields) == 3 && strings.Contains(fields[1], "net_") {
			lines += line
		}
	}
	return lines
}
