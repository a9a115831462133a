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
