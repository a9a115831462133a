package cfi

// Row says, for one instruction, how to find the caller's registers.
// Registers are given by DWARF number.
type Row struct {
	Start, End uint64 // of the function, as addresses in its file
	// CFA, the canonical frame address, is the caller's stack pointer.
	CFA Rule
	// Return gives the return address. It is Undefined in a thread's outermost frame.
	Return Rule
	// Saved has the rules of those registers that do not simply keep their value.
	Saved []Saved
	// Signal is set for a signal trampoline, whose caller was interrupted.
	Signal bool
}

// Saved is the rule of one register.
type Saved struct {
	Target int
	Rule
}

// Rule says where a value is.
type Rule struct {
	Kind       Kind
	Register   int
	Offset     int64
	Expression []byte
}

// Kind is a kind of Rule.
type Kind uint8

// The kinds of rule.
const (
	Undefined    Kind = iota
	AtCFA             // in memory at CFA+Offset
	IsCFA             // CFA+Offset itself
	AtRegister        // in memory at Register+Offset
	IsRegister        // Register+Offset itself
	AtExpression      // in memory at the value of Expression
	IsExpression      // the value of Expression itself
)

// SavedAt returns the offset from the CFA at which a register is saved, if it is.
func (r *Row) SavedAt(register int) (offset int64, ok bool) {
	for _, saved := range r.Saved {
		if saved.Target == register && saved.Kind == AtCFA {
			return saved.Offset, true
		}
	}
	return 0, false
}
