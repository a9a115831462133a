package disasm

import (
	"encoding/binary"
	"math/bits"
)

const (
	// LinkRegister is x30, which holds the return address until a function saves it.
	LinkRegister = 30
	sp           = 31
)

// word is an A64 instruction. The masks are from part C4 of the Arm Architecture Reference Manual.
type word uint32

func (w word) is(mask, bits word) bool { return w&mask == bits }

func (w word) has(bit int) bool { return w>>bit&1 == 1 }

func (w word) field(low, width int) int64 { return int64(w >> low & (1<<width - 1)) }

func (w word) signed(low, width int) int64 {
	return w.field(low, width) << (64 - width) >> (64 - width)
}

// orSP and orZero read a register's number where 31 means the stack pointer, and where it means zero.
func (w word) orSP(low int) int { return int(w.field(low, 5)) }

func (w word) orZero(low int) int {
	if w.orSP(low) == sp {
		return none
	}
	return w.orSP(low)
}

func decodeARM64(code []byte, addr uint64) instruction {
	if len(code) < 4 {
		return instruction{flow: flowLost}
	}
	w := word(binary.LittleEndian.Uint32(code))
	to := func(flow flow, words int64) instruction {
		return instruction{size: 4, flow: flow, target: addr + uint64(4*words)}
	}
	branch := func(words int64, test int, onNonzero bool, effects ...effect) instruction {
		in := to(flowBranch, words)
		in.test, in.condition, in.effects = test, ifZero, effects
		if onNonzero {
			in.condition = ifNonzero
		}
		return in
	}
	switch {
	case w.is(0xfc000000, 0x94000000): // bl
		return to(flowCall, w.signed(0, 26))
	case w.is(0xfc000000, 0x14000000): // b
		return to(flowJump, w.signed(0, 26))
	case w.is(0xff00000e, 0x54000000): // b.eq, b.ne
		return branch(w.signed(5, 19), flags, !w.has(0))
	case w.is(0xff000000, 0x54000000): // b.cond
		in := to(flowBranch, w.signed(5, 19))
		in.relation = [16]relation{
			2: ifAtLeast | isUnsigned, 3: ifLess | isUnsigned, 4: ifLess, 5: ifAtLeast, 8: ifGreater | isUnsigned, 9: ifAtMost | isUnsigned,
			10: ifAtLeast, 11: ifLess, 12: ifGreater, 13: ifAtMost,
		}[w.field(0, 4)]
		return in
	case w.is(0x7e000000, 0x34000000): // cbz, cbnz
		return branch(w.signed(5, 19), w.orZero(0), w.has(24))
	case w.is(0x7e000000, 0x36000000): // tbz, tbnz
		bit := w.field(31, 1)<<5 | w.field(19, 5)
		return branch(w.signed(5, 14), temporary, w.has(24), operand(w.orZero(0), 1<<bit).do(mask, temporary))
	case w.is(0xfefff000, 0xd63f0000): // blr, and with authentication
		return instruction{size: 4, flow: flowCall, via: w.orZero(5)}
	case w.is(0xfffff000, 0xd65f0000): // ret, retaa, retab
		return instruction{size: 4, flow: flowReturn}
	case w.is(0xfefff000, 0xd61f0000): // br
		return instruction{size: 4, flow: flowLost, via: w.orZero(5)}
	case w.is(0xffe0001f, 0xd4200000), w.is(0xffff0000, 0): // brk, udf
		return instruction{size: 4, flow: flowHalt}
	case w.is(0xffe0001f, 0xd4000001): // svc
		return instruction{size: 4, syscall: true, effects: clobbers(0)}
	case w.is(0xfff00000, 0xd5300000): // mrs
		return instruction{size: 4, effects: clobbers(w.orZero(0))}
	case w.is(0x1c000000, 0x10000000):
		return instruction{size: 4, effects: immediateARM64(w, addr)}
	case w.is(0x0e000000, 0x0a000000):
		return instruction{size: 4, effects: arithmeticARM64(w)}
	case w.is(0x0a000000, 0x08000000):
		return instruction{size: 4, effects: memoryARM64(w)}
	case w.is(0x5f20fc00, 0x1e200000) && w.field(17, 2) != 1 && w.field(16, 3) != 7, w.is(0xbfe0ec00, 0x0e002c00): // from a vector register
		return instruction{size: 4, effects: clobbers(w.orZero(0))}
	case w.is(0x5f200000, 0x1e200000): // floating point, which may compare
		return instruction{size: 4, effects: clobbers(flags)}
	default:
		return instruction{size: 4}
	}
}

// size is that of the registers that an arithmetic instruction works on.
func (w word) size() int { return 4 << w.field(31, 1) }

func immediateARM64(w word, addr uint64) []effect {
	target := w.orZero(0)
	switch {
	case w.is(0x1f000000, 0x10000000): // adr, adrp
		offset := w.signed(5, 19)<<2 | w.field(29, 2)
		if w.has(31) {
			addr, offset = addr&^0xfff, offset<<12
		}
		return []effect{operand(none, int64(addr)+offset).do(set, target)}
	case w.is(0x1f800000, 0x11000000): // add, sub
		return addARM64(w, w.orSP(5), operand(none, w.field(10, 12)<<(12*w.field(22, 1))), w.orSP(0))
	case w.is(0x3f800000, 0x12800000): // movn, movz
		value := w.field(5, 16) << (16 * w.field(21, 2))
		if !w.has(30) {
			value = ^value
		}
		return []effect{operand(none, value).sized(w.size()).do(set, target)}
	case w.is(0x1f800000, 0x12000000): // and, orr, eor, ands
		value := operand(w.orZero(5), w.bitmask()).sized(w.size())
		switch op := w.field(29, 2); {
		case op == 0:
			return []effect{value.do(mask, w.orSP(0))}
		case op == 1 && value.base == none:
			return []effect{value.do(set, w.orSP(0))}
		case op == 2:
			return []effect{value.do(toggle, w.orSP(0))}
		case op == 3:
			return []effect{value.do(mask, temporary), negation(flags, temporary), operand(temporary, 0).do(set, target)}
		}
	case w.is(0x3f800000, 0x13000000): // sbfm, ubfm
		rotation, top := w.field(16, 6), w.field(10, 6)
		if rotation == 0 { // an extension
			return []effect{operand(w.orZero(5), 0).do(set, target)}
		}
		if top < rotation { // a shift to the left
			return []effect{operand(none, 0).indexed(w.orZero(5), 1<<((int64(8*w.size())-rotation)&63)).do(set, target)}
		}
	}
	return clobbers(target)
}

// bitmask decodes the immediate of a logical instruction: a rotated run of ones, repeated.
func (w word) bitmask() int64 {
	width := 1 << max(bits.Len64(uint64(w.field(22, 1)<<6|^w.field(10, 6)&63))-1, 0)
	ones, rotation := int(w.field(10, 6))&(width-1)+1, int(w.field(16, 6))&(width-1)
	value := uint64(1)<<ones - 1
	for ; width < 64; width *= 2 {
		value |= value << width
	}
	if value = bits.RotateLeft64(value, -rotation); w.size() == 4 {
		return int64(int32(value))
	}
	return int64(value)
}

// addARM64 describes add, sub, and their forms that set the flags.
func addARM64(w word, left int, right effect, target int) (effects []effect) {
	subtracts := w.has(30)
	if w.has(29) {
		target, effects = w.orZero(0), clobbers(flags)
		if subtracts {
			effects[0] = right.do(isEqual, flags).from(left)
		}
	}
	if right.base = left; subtracts {
		right.offset, right.scale = -right.offset, -right.scale
	}
	return append(effects, right.sized(w.size()).do(set, target))
}

func arithmeticARM64(w word) []effect {
	target, left, right := w.orZero(0), w.orZero(5), w.orZero(16)
	switch {
	case w.is(0x7fe0ffe0, 0x2a0003e0): // mov
		return []effect{operand(right, 0).sized(w.size()).do(set, target)}
	case w.is(0x7fe0fc00, 0x0a000000): // and
		return []effect{operand(left, 0).do(maskBy, target).from(right)}
	case w.is(0x7fe0fc00, 0x2a000000): // orr
		return []effect{operand(left, 0).do(unite, target).from(right)}
	case w.is(0x1fe00000, 0x0b000000): // add and sub, shifted to the left
		return addARM64(w, left, operand(none, 0).indexed(right, 1<<w.field(10, 6)), target)
	case w.is(0x1fe00000, 0x0b200000): // add and sub, extended
		return addARM64(w, w.orSP(5), operand(none, 0).indexed(right, 1<<w.field(10, 3)), w.orSP(0))
	case w.is(0x7fffffe0, 0x1a9f17e0): // cset eq
		return []effect{operand(flags, 0).do(set, target)}
	case w.is(0x7fffffe0, 0x1a9f07e0): // cset ne
		return []effect{negation(target, flags)}
	case w.is(0x1fe00000, 0x1a400000): // ccmp, ccmn
		return clobbers(flags)
	case w.has(29): // most of these set the flags
		return clobbers(target, flags)
	default:
		return clobbers(target)
	}
}

func memoryARM64(w word) []effect {
	target, source, scale := w.orZero(0), w.orZero(16), w.field(30, 2)
	at := operand(w.orSP(5), 0).sized(1 << scale)
	switch {
	case w.is(0x3fa07c00, 0x08a07c00): // cas
		return []effect{at.do(compareAndSwap, source).from(target)}
	case w.is(0x3f20fc00, 0x38208000): // swp
		return []effect{at.do(swap, target).from(source)}
	case w.is(0x3f208c00, 0x38200000): // ldadd and its like
		return []effect{at.do(fetchAdd, target).from(source)}
	case w.is(0x3fe00000, 0x08000000): // stxr
		return []effect{at.do(storeExclusive, source).from(target)}
	case w.is(0x3fe00000, 0x08800000): // stlr
		return []effect{at.do(store, target)}
	case w.is(0x3f600000, 0x08400000): // ldxr, ldar
		return []effect{at.do(load, target)}
	case w.is(0x3a000000, 0x28000000): // ldp, stp
		size := 4 << w.field(31, 1)
		if w.has(26) {
			size = 4 << scale
		}
		return loadOrStore(w, w.has(22), w.field(23, 2), operand(at.base, int64(size)*w.signed(15, 7)).sized(size), target, w.orZero(10))
	case !w.is(0x3a000000, 0x38000000):
		if w.has(26) {
			return nil
		}
		return clobbers(target)
	}
	loads, indexing := w.field(22, 2) != 0, int64(0)
	if w.has(26) {
		loads, scale = w.has(22), scale|w.field(23, 1)<<2
	} else if scale == 3 && w.has(23) { // prfm
		return nil
	}
	switch at = at.sized(1 << scale); {
	case w.has(24):
		at.offset = w.field(10, 12) << scale
	case !w.has(21):
		at.offset, indexing = w.signed(12, 9), w.field(10, 2)
	case w.field(10, 2) == 2:
		at = at.indexed(source, 1<<(scale*w.field(12, 1)))
	default:
		return clobbers(target)
	}
	return loadOrStore(w, loads, indexing, at, target)
}

// loadOrStore describes a load or a store of consecutive registers.
func loadOrStore(w word, loads bool, indexing int64, at effect, list ...int) (effects []effect) {
	const after, before = 1, 3 // when the base changes
	moved := operand(at.base, at.offset).do(set, at.base)
	if indexing == after {
		at.offset = 0
	}
	for _, register := range list {
		switch vector := w.has(26); {
		case vector && loads:
		case vector:
			effects = append(effects, storeUnknown(at)...)
		case loads:
			effects = append(effects, at.do(load, register))
		default:
			effects = append(effects, at.do(store, register))
		}
		at.offset += int64(at.size)
	}
	if loads && len(effects) == 2 && list[0] == at.base { // the second load needs the old base
		effects[0], effects[1] = effects[1], effects[0]
	}
	if indexing == after || indexing == before {
		effects = append(effects, moved)
	}
	return effects
}
