package golang

import (
	"fmt"
	"reflect"
	"strings"

	"lockspy/disasm"
	"lockspy/model"
	"lockspy/runtimes/golang/image"
)

// names names the objects of one reading as the program does. A variable has a symbol. For anything
// else the waiter's code gives an offset in some struct, and reflection the field that is there.
type names struct {
	*runtime
	objects []*object

	memory *image.Reader
	named  map[*object]string
	// globals has the addresses of the global pointers, by their values.
	globals map[uint64]uint64
	structs map[string][]*image.Type
	// pointees has the answers of typesOf.
	pointees map[pointerAt][2][]*image.Type
}

// of returns an object's name, or "". All are named together, so that those of one field can be told apart.
func (n *names) of(o *object) string {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.named == nil {
		n.nameAll()
	}
	return n.named[o]
}

func (n *names) nameAll() {
	n.memory, n.named, n.structs = image.NewReader(n.Memory), map[*object]string{}, map[string][]*image.Type{}
	n.pointees = map[pointerAt][2][]*image.Type{}
	alike, fields, owners := map[*trace]int{}, map[*object]field{}, map[string]map[uint64]bool{}
	for _, o := range n.objects {
		if alike[o.waiter.trace]++; alike[o.waiter.trace] > 4*mostDistinct || o.at == 0 {
			continue
		}
		if name, f := n.find(o); f.owner == nil {
			n.named[o] = name
		} else if fields[o] = f; owners[f.String()] == nil {
			owners[f.String()] = map[uint64]bool{o.at: true}
		} else {
			owners[f.String()][o.at] = true
		}
	}
	for o, f := range fields {
		switch {
		case len(owners[f.String()]) == 1:
			n.named[o] = f.String()
		case f.at != 0:
			n.named[o] = fmt.Sprintf("%s(%#x)%s", withoutShapes(f.owner.Name), f.at, f.path)
		}
	}
}

// find returns the name of the variable that leads to an object, or else the field that has it.
func (n *names) find(o *object) (string, field) {
	typeName, size := o.goType()
	if name := n.variable(o.at, size); name != "" {
		return name, field{}
	}
	if name := n.variable(n.globalPointingTo(o.at), 8); name != "" && o.kind == model.Channel {
		return name, field{}
	}
	isIt := func(t *image.Type) bool { return t.Name == typeName }
	pointsToIt := func(t *image.Type) bool {
		if o.kind == model.Channel {
			return t.Kind == reflect.Chan && t.Element() == n.image.ElementOf(n.memory, o.at)
		}
		return t.Kind == reflect.Pointer && isIt(t.Element())
	}
	// A value that a function was merely given has its name in the caller.
	a, v, found := n.expressionOf(n.memory, o)
	for tries := 0; found && tries < 4; tries++ {
		if slot, isLoaded := v.LoadedFrom(); isLoaded {
			at, _ := a.evaluate(slot)
			if n.memory.U64(at) != o.at {
				at = 0
			}
			if name, f := n.name(o, a, location{slot, at, 8, pointsToIt}); name != "" || f.owner != nil {
				return name, f
			}
		}
		if o.kind != model.Channel {
			if name, f := n.name(o, a, location{v, o.at, size, isIt}); name != "" || f.owner != nil {
				return name, f
			}
		}
		a, v, found = a.inCaller(v)
	}
	return n.variable(n.globalPointingTo(o.at), 8), field{}
}

// location is where an object is, or a pointer to it.
type location struct {
	// address is as some frame's code has it, and at is its number, or 0.
	address  disasm.Value
	at, size uint64
	fits     func(*image.Type) bool
}

// name names a location by a global variable, by one that points to its struct, or else by its field.
func (n *names) name(o *object, a activation, p location) (string, field) {
	if _, isGlobal := p.address.Constant(); isGlobal {
		return n.variable(p.at, p.size), field{}
	}
	pointer, offset := p.address.Split()
	if root := p.address.Unindexed(); root != pointer {
		at, _ := a.evaluate(root)
		pointer, offset = root, int64(p.at-at)
	}
	if offset < 0 {
		return "", field{}
	}
	f := n.fieldAt(a, pointer, uint64(offset), p.fits, o.kind.IsLock())
	if p.at != 0 {
		f.at = p.at - uint64(offset)
	}
	global := n.globalPointingTo(f.at)
	variable := n.variable(global, 8)
	if variable != "" && f.owner == nil && o.kind.IsLock() {
		f.path = n.module.PathThrough(global, uint64(offset), p.size)
	}
	if variable != "" && f.path != "" {
		return variable + f.path, field{}
	}
	return "", f
}

// variable names a global variable, but not one that the compiler has made for a literal.
func (n *names) variable(at, size uint64) string {
	if name := n.Space.Variable(at, size); !strings.Contains(name, "..") && !strings.Contains(name, "+0x") {
		return name[strings.LastIndexByte(name, '/')+1:]
	}
	return ""
}

// globalPointingTo returns the address of the first global that has a pointer, or 0.
func (n *names) globalPointingTo(at uint64) uint64 {
	const largest, lowest = 16 << 20, 1 << 20
	if n.globals == nil {
		n.globals = map[uint64]uint64{}
		for _, r := range []image.Range{n.image.Data, n.image.BSS} {
			data := n.Read(r.Start, int(min(r.End-r.Start, largest)))
			for i := 0; i+8 <= len(data); i += 8 {
				// What points to code or to constants is of no use, and is most of it.
				if pointer := data.U64(i); pointer >= lowest && !n.image.Text.Has(pointer) && !n.image.IsConstant(pointer) && n.globals[pointer] == 0 {
					n.globals[pointer] = r.Start + uint64(i)
				}
			}
		}
	}
	return n.globals[at]
}

// expressionOf returns the innermost frame of an object's waiter that names the object, and how it does.
func (r *runtime) expressionOf(memory *image.Reader, o *object) (a activation, v disasm.Value, found bool) {
	const farthest = 8
	for i, f := range o.waiter.frames[:min(len(o.waiter.frames), farthest)] {
		a = r.activation(memory, o.waiter, i)
		values := r.code.Awaited(f.Func, f.pc)
		for _, v := range values {
			if at, known := a.evaluate(v); at == o.at || !known && len(values) == 1 && o.waiter.park != selecting {
				return a, v, true
			}
		}
	}
	return a, v, false
}
