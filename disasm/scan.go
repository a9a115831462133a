package disasm

import (
	"bytes"
	"encoding/binary"

	"lockspy/snapshot"
)

// Transfer is what may be a call or a jump: to Target, or through the pointer at Slot.
type Transfer struct {
	Target, Slot uint64
	// End is the address of the next instruction.
	End uint64
	// IsShort is set for a jump of two bytes, which is seen in many other instructions.
	IsCall, IsShort bool
}

// Transfers finds the direct calls and jumps that leave some code, which lies at addr. On x86-64 it does not
// decode, which makes it a hundred times quicker, so it also finds a few in the middle of other instructions.
func Transfers(arch *snapshot.Arch, code []byte, addr uint64, found func(Transfer)) {
	leaving := func(end int, distance int64, isCall bool) {
		if to := int64(end) + distance; to < 0 || to >= int64(len(code)) || isCall && to == 0 {
			found(Transfer{Target: addr + uint64(to), End: addr + uint64(end), IsCall: isCall})
		}
	}
	if arch == snapshot.ARM64 {
		for i := 0; i+4 <= len(code); i += 4 {
			if w := word(binary.LittleEndian.Uint32(code[i:])); w.is(0x7c000000, 0x14000000) { // b, bl
				leaving(i+4, 4*w.signed(0, 26)-4, w.has(31))
			}
		}
		return
	}
	if bytes.HasPrefix(code, []byte("\xff\x35")) { // the PLT, which only passes others' calls on
		return
	}
	distance := func(i int) int64 { return int64(int32(binary.LittleEndian.Uint32(code[i:]))) }
	for i, b := range code {
		switch left := len(code) - i; {
		case b < 0xe8 && b != 0x0f:
		case b&^1 == 0xe8 && left >= 5:
			leaving(i+5, distance(i+1), b == 0xe8)
		case b == 0xeb && left >= 2:
			if to := i + 2 + int(int8(code[i+1])); to < 0 || to >= len(code) {
				found(Transfer{Target: addr + uint64(to), IsShort: true})
			}
		case b == 0x0f && left >= 6 && code[i+1]&0xf0 == 0x80:
			leaving(i+6, distance(i+2), false)
		case b == 0xff && left >= 6 && (code[i+1] == 0x15 || code[i+1] == 0x25):
			end := addr + uint64(i) + 6
			found(Transfer{Slot: end + uint64(distance(i+2)), End: end, IsCall: code[i+1] == 0x15})
		}
	}
}

// hasEpilogue reports whether the bytes of a function plainly hold a return. That spares decoding most functions to find one.
func (c *Code) hasEpilogue(start, end uint64) bool {
	const ret, leave, firstPop, lastPop = 0xc3, 0xc9, 0x5b, 0x5f
	if c.arch == snapshot.ARM64 {
		return c.decode(end-4).flow == flowReturn
	}
	for at := start; at < end; {
		code := c.bytes(at)
		code = code[:min(uint64(len(code)), end-at)]
		for i := 1; i < len(code); i++ {
			if before := code[i-1]; code[i] == ret && (before == leave || firstPop <= before && before <= lastPop || at+uint64(i)+1 == end) {
				return true
			}
		}
		at += max(uint64(len(code)), 1)
	}
	return false
}

// CallsIndirectly reports whether the code from start up to end calls or jumps through a register.
func (c *Code) CallsIndirectly(start, end uint64) bool {
	for pc := start; pc < end; {
		in := c.peek(pc)
		if (in.flow == flowCall || in.flow == flowLost) && in.target == 0 && in.slot == 0 {
			return true
		}
		pc += max(in.size, 1)
	}
	return false
}
