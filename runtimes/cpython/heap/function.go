package heap

// Self returns the object that a method is bound to.
func (o Object) Self() Object {
	if o.Is("method", "builtin_function_or_method") {
		return o.field(8)
	}
	return o.null()
}

// function returns the function of a method or a function that is written in Python, or null.
func (o Object) function() Object {
	if o.Is("method") {
		o = o.field(0)
	}
	if !o.Is("function") {
		return o.null()
	}
	return o
}

// Globals returns the dict of a function's module.
func (o Object) Globals() Object {
	if o.h.Minor == 9 {
		return o.function().field(8)
	}
	return o.function().field(0)
}

// Code returns a function's code, or nil.
func (o Object) Code() *Code {
	if o.h.Minor == 9 {
		return o.h.code(o.function().word(0), o.Globals().Addr)
	}
	return o.h.code(o.function().word(32), o.Globals().Addr)
}

// Captured returns the values of the variables that a function has captured.
func (o Object) Captured() (values []Object) {
	for _, cell := range o.Attr("__closure__").Items() {
		values = append(values, cell.Referent())
	}
	return values
}

// captured returns the value of a function's variable, if it is a captured one. Those have the last slots.
func (o Object) captured(slot int) Object {
	cells := o.function().Attr("__closure__").Items()
	if code := o.Code(); code != nil && len(cells) > 0 {
		if i := slot - len(code.localNames()) + len(cells); 0 <= i && i < len(cells) {
			return cells[i].Referent()
		}
	}
	return o.null()
}
