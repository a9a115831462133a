package machine

import (
	"encoding/binary"
)

const (
	// LinkRegister is x30, which holds the return address until a function saves it.
	LinkRegister = 30
	sp           = 31
)

// word is an A64 instruction. The masks are from part C4 of the Arm Architecture Reference Manual.
type word uint32

func (w word) is(mask, bits word) bool { return w&mask == bits }

func (w word) field(low, width int) int64 { return int64(w >> low & (1<<width - 1)) }

func (w word) signed(low, width int) int64 {
	return w.field(low, width) << (64 - width) >> (64 - width)
}

func (w word) register(low int) int { return int(w.field(low, 5)) }

func decodeARM64(code []byte, addr uint64) instruction {
	if len(code) < 4 {
		return instruction{flow: flowLost}
	}
	w := word(binary.LittleEndian.Uint32(code))
	to := func(flow flow, words int64) instruction {
		return instruction{size: 4, flow: flow, target: addr + uint64(4*words)}
	}
	switch {
	case w.is(0xfc000000, 0x94000000): // bl
		return to(flowCall, w.signed(0, 26))
	case w.is(0xfc000000, 0x14000000): // b
		return to(flowJump, w.signed(0, 26))
	case w.is(0xff000000, 0x54000000), w.is(0x7e000000, 0x34000000): // b.cond, cbz, cbnz
		return to(flowBranch, w.signed(5, 19))
	case w.is(0x7e000000, 0x36000000): // tbz, tbnz
		return to(flowBranch, w.signed(5, 14))
	case w.is(0xfefff000, 0xd63f0000): // blr, and with authentication
		return instruction{size: 4, flow: flowCall}
	case w.is(0xfffff000, 0xd65f0000): // ret, retaa, retab
		return instruction{size: 4, flow: flowReturn}
	case w.is(0xfefff000, 0xd61f0000): // br
		return instruction{size: 4, flow: flowLost}
	case w.is(0xffe0001f, 0xd4200000), w.is(0xffff0000, 0): // brk, udf
		return instruction{size: 4, flow: flowHalt}
	default:
		return instruction{size: 4, effects: effectsARM64(w)}
	}
}

func effectsARM64(w word) []effect {
	target, base := w.register(0), w.register(5)
	switch {
	case w.is(0xbf800000, 0x91000000): // add and sub, immediate
		offset := w.field(10, 12) << (12 * w.field(22, 1))
		if w.field(30, 1) == 1 {
			offset = -offset
		}
		return []effect{{set, target, base, offset}}
	case w.is(0xbfe00000, 0x8b200000), w.is(0xff800000, 0x92000000): // add and sub, extended register; and, immediate
		return []effect{{action: clobber, register: target}}
	case w.is(0xfe000000, 0xa8000000): // ldp, stp
		return transfer(w, w.field(23, 2), 8*w.signed(15, 7), target, w.register(10))
	case w.is(0x3e000000, 0x2c000000): // the same for vector registers
		return transfer(w, w.field(23, 2), 4<<w.field(30, 2)*w.signed(15, 7))
	case w.is(0xff800000, 0xf9000000): // ldr, str with an unsigned offset
		return transfer(w, 0, 8*w.field(10, 12), target)
	case w.is(0xffa00400, 0xf8000400): // ldr, str that change their base
		return transfer(w, w.field(10, 2), w.signed(12, 9), target)
	case w.is(0x3b200400, 0x38000400): // the same for other sizes
		return transfer(w, w.field(10, 2), w.signed(12, 9))
	default:
		return nil
	}
}

// transfer describes a load or a store of consecutive words.
func transfer(w word, indexing, offset int64, registers ...int) (effects []effect) {
	const after, before = 1, 3 // when the base changes
	base, at, action := w.register(5), offset, store
	if w.field(22, 1) == 1 {
		action = load
	}
	if indexing == after {
		at = 0
	}
	for i, register := range registers {
		if register != sp { // here that number is the zero register
			effects = append(effects, effect{action, register, base, at + 8*int64(i)})
		}
	}
	if indexing == after || indexing == before {
		effects = append(effects, effect{set, base, base, offset})
	}
	return effects
}
