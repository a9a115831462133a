package peers

import (
	"encoding/binary"
	"net/netip"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"lockspy/internal/list"
	"lockspy/internal/procfs"
	"lockspy/model"
)

// translator undoes NAT by asking the connection tracker, one connection at a time: its table can be huge.
type translator struct {
	trackers map[string]*netlink // by network namespace
}

func (t *translator) close() {
	for _, tracker := range t.trackers {
		tracker.close()
	}
}

// outside returns the ends of a process's socket once its own namespace has translated them, and then the host's.
func (t *translator) outside(pid int, ends model.Ends) model.Ends {
	for _, tracker := range list.Distinct([]*netlink{t.tracker(pid), t.tracker(os.Getpid())}) {
		if tracker != nil {
			ends = translate(tracker, ends)
		}
	}
	return ends
}

func (t *translator) tracker(pid int) *netlink {
	name := namespace(procfs.Path(pid, "ns/net"))
	if t.trackers == nil {
		t.trackers = map[string]*netlink{}
	}
	if _, tried := t.trackers[name]; !tried {
		// To ask where nothing is tracked would load the tracker's module.
		if t.trackers[name] = nil; unix.Access(procfs.Path(pid, "net/stat/nf_conntrack"), unix.F_OK) == nil {
			t.trackers[name] = openNetlink(pid, unix.NETLINK_NETFILTER)
		}
	}
	return t.trackers[name]
}

// The message and attributes of linux/netfilter/nfnetlink_conntrack.h.
const (
	getConnection                               = unix.NFNL_SUBSYS_CTNETLINK<<8 | 1
	originalTuple, replyTuple                   = 1, 2
	tupleAddresses, tupleProtocol               = 1, 2
	sourceIPv4, sourceIPv6                      = 1, 3 // each destination is one more
	protocolNumber, sourcePort, destinationPort = 1, 2, 3
)

// translate returns the ends on the other side of a tracker. An entry has a tuple for each
// direction, and is found by either: the other is what the peer sends.
func translate(tracker *netlink, ends model.Ends) model.Ends {
	family, source := byte(unix.AF_INET6), uint16(sourceIPv6)
	if ends.Local.Addr().Is4() {
		family, source = unix.AF_INET, sourceIPv4
	}
	port := func(end netip.AddrPort) []byte { return binary.BigEndian.AppendUint16(nil, end.Port()) }
	header := []byte{family, unix.NFNETLINK_V0, 0, 0}
	request := slices.Concat(header, newAttribute(unix.NLA_F_NESTED|originalTuple,
		newAttribute(unix.NLA_F_NESTED|tupleAddresses, newAttribute(source, ends.Local.Addr().AsSlice()), newAttribute(source+1, ends.Remote.Addr().AsSlice())),
		newAttribute(unix.NLA_F_NESTED|tupleProtocol, newAttribute(protocolNumber, []byte{unix.IPPROTO_TCP}), newAttribute(sourcePort, port(ends.Local)), newAttribute(destinationPort, port(ends.Remote))),
	))
	translated := ends
	tracker.ask(getConnection, 0, request, func(entry []byte) {
		for _, direction := range []uint16{originalTuple, replyTuple} {
			tuple := attribute(entry[min(len(header), len(entry)):], direction)
			from, to := tupleEnd(tuple, source, sourcePort), tupleEnd(tuple, source+1, destinationPort)
			if from.IsValid() && to.IsValid() && (from != ends.Local || to != ends.Remote) {
				translated = model.Ends{Local: to, Remote: from}
			}
		}
	})
	return translated
}

func tupleEnd(tuple []byte, addressKind, portKind uint16) netip.AddrPort {
	address, _ := netip.AddrFromSlice(attribute(attribute(tuple, tupleAddresses), addressKind))
	port := attribute(attribute(tuple, tupleProtocol), portKind)
	if len(port) != 2 {
		return netip.AddrPort{}
	}
	return netip.AddrPortFrom(address, binary.BigEndian.Uint16(port))
}
