package heap

import "strings"

// Referents returns the first of the objects that one refers to: its items, attributes or variables, or what it is bound to.
func (o Object) Referents() (objects []Object) {
	const most = 256
	values := o.table()
	switch {
	case o.Is("list", "tuple", "set", "collections.deque"):
		if o.Len() <= 16*most {
			objects = o.Items()
		}
	case o.Is("function", "method", "builtin_function_or_method"):
		return append(o.function().Captured(), o.Self())
	case o.Is("generator", "coroutine", "async_generator"):
		frames, _ := o.Suspended()
		for _, f := range frames {
			for slot := range f.Code.localNames() {
				objects = append(objects, f.local(slot))
			}
		}
	case o.IsIterator() && !o.Attr("__next__").Is("function"): // one in C has its source in one of its first fields
		return []Object{o.field(0), o.field(8)}
	case !o.Is("dict") && len(o.class().names) > 0:
		values = o.attributes(o.class())
	}
	for i := range min(values.count, most) {
		objects = append(objects, values.value(i))
	}
	return objects[:min(len(objects), most)]
}

// IsIterator reports whether the object is a live one.
func (o Object) IsIterator() bool {
	name := o.TypeName()
	return (strings.HasSuffix(name, "iterator") || strings.HasSuffix(name, "generator") || o.Attr("__next__").Exists()) && o.isAlive()
}

// Nested returns the code of the functions and comprehensions that are written in this code.
func (c *Code) Nested() (nested []*Code) {
	for _, constant := range c.constants().Items() {
		if constant.Is("code") {
			nested = append(nested, c.h.code(constant.Addr, c.globals))
		}
	}
	return nested
}

// Captured returns the values of the variables that a frame shares with such code.
func (f Frame) Captured() (values []Object) {
	for slot := range f.Code.localNames() {
		if cell := f.slot(slot); cell.Is("cell") {
			values = append(values, cell.Referent())
		}
	}
	return values
}
