package heap

// opcodes are the few operations that matter here. From 3.11 the interpreter replaces an instruction with
// specialised forms as it runs, and follows some with units of cache. See Lib/opcode.py and Lib/_opcode_metadata.py.
type opcodes struct {
	// These have the operations that load such a thing. A pair loads two variables.
	local, pair, cell, global, attribute, constant, number []form
	extendedArg, beforeWith, withExceptStart, loadSpecial  byte
	// A for statement starts with getIter, one of forIter, and the store of its variable.
	getIter        byte
	forIter, store []form
	// jumpBack has the jumps that can close a loop, and opaque what a JIT compiler or a tracer puts in the place of any instruction.
	jumpBack, opaque []form
	// subscriptSize is that of the instruction for a[b], with its cache.
	subscriptSize int
}

// form is a range of operations, and how to read one.
type form struct {
	first, last byte
	// shift and mask, unless it is 0, take the index out of the argument.
	shift, mask, caches int
}

func opcodesOf(minor int) opcodes {
	one := func(op byte) form { return form{first: op, last: op} }
	first := func(op byte) form { return form{op, op, 4, 0, 0} } // of the two variables in one argument
	second := func(op byte) form { return form{op, op, 0, 15, 0} }
	switch minor {
	case 9, 10:
		return opcodes{
			local: []form{one(124)}, cell: []form{one(136)}, global: []form{one(116), one(101)}, attribute: []form{one(106), one(160)},
			constant: []form{one(100)}, subscriptSize: 1, extendedArg: 144, beforeWith: 143, withExceptStart: 49,
			getIter: 68, forIter: []form{one(93)}, store: []form{one(125)}, jumpBack: []form{{first: 111, last: 115}, one(121)},
		}
	case 11:
		return opcodes{
			local:     []form{one(124), one(137), {first: 45, last: 46}},
			global:    []form{one(101), {116, 116, 1, 0, 5}, {47, 48, 1, 0, 5}, {55, 55, 1, 0, 5}},
			attribute: []form{{106, 106, 0, 0, 4}, {39, 43, 0, 0, 4}, {160, 160, 0, 0, 10}, {56, 59, 0, 0, 10}, {62, 63, 0, 0, 10}},
			constant:  []form{one(100)}, subscriptSize: 5, extendedArg: 144, beforeWith: 53, withExceptStart: 49,
			getIter: 68, forIter: []form{one(93)}, store: []form{one(125), one(161)},
			jumpBack: []form{one(38), one(134), one(140), {first: 173, last: 176}},
		}
	case 12:
		return opcodes{
			local:     []form{one(124), one(127), one(137), one(86), one(88)},
			global:    []form{one(101), {116, 116, 1, 0, 4}, {111, 112, 1, 0, 4}},
			attribute: []form{{106, 106, 1, 0, 9}, {70, 70, 1, 0, 9}, {72, 73, 1, 0, 9}, {76, 82, 1, 0, 9}},
			constant:  []form{one(100)}, subscriptSize: 2, extendedArg: 144, beforeWith: 53, withExceptStart: 49,
			getIter: 68, forIter: []form{{93, 93, 0, 0, 1}, {62, 65, 0, 0, 1}}, store: []form{one(125), one(154)},
			jumpBack: []form{one(134), one(140), one(246)}, opaque: []form{one(254)},
		}
	case 13:
		return opcodes{
			local: []form{one(84), one(85), one(87), second(88), second(111)}, pair: []form{first(88)},
			global:    []form{one(92), {91, 91, 1, 0, 4}, {203, 204, 1, 0, 4}},
			attribute: []form{{82, 82, 1, 0, 9}, {191, 202, 1, 0, 9}},
			constant:  []form{one(83)}, subscriptSize: 2, extendedArg: 71, beforeWith: 2, withExceptStart: 44,
			getIter: 19, forIter: []form{{72, 72, 0, 0, 1}, {187, 190, 0, 0, 1}}, store: []form{one(110), first(111)},
			jumpBack: []form{{77, 77, 0, 0, 1}, one(78), {249, 249, 0, 0, 1}}, opaque: []form{one(70), one(254)},
		}
	default:
		return opcodes{
			local: []form{one(83), one(84), one(86), one(88), second(87), second(89), second(113)}, pair: []form{first(87), first(89)},
			global:    []form{one(93), {92, 92, 1, 0, 4}, {192, 193, 1, 0, 4}},
			attribute: []form{{80, 80, 1, 0, 9}, {177, 189, 1, 0, 9}},
			constant:  []form{one(82), {first: 190, last: 191}}, number: []form{one(94)}, subscriptSize: 6, extendedArg: 69, loadSpecial: 95, withExceptStart: 43,
			getIter: 16, forIter: []form{{70, 70, 0, 0, 1}, {171, 174, 0, 0, 1}}, store: []form{one(112), first(113)},
			jumpBack: []form{{75, 75, 0, 0, 1}, one(76), {175, 176, 0, 0, 1}, {253, 253, 0, 0, 1}}, opaque: []form{{first: 254, last: 255}},
		}
	}
}

// decode returns the index in the instruction at a position, and where the next is, if it is of one of some forms.
func (ops *opcodes) decode(code []byte, position int, forms []form) (index, next int, ok bool) {
	arg := 0
	if 2*position+3 < len(code) && code[2*position] == ops.extendedArg {
		arg, position = int(code[2*position+1])<<8, position+1
	}
	for i := 0; i < len(forms) && 2*position+1 < len(code); i++ {
		if f := forms[i]; f.first <= code[2*position] && code[2*position] <= f.last {
			if index = (arg | int(code[2*position+1])) >> f.shift; f.mask != 0 {
				index &= f.mask
			}
			return index, position + 1 + f.caches, true
		}
	}
	return 0, 0, false
}
