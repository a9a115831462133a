// Package boundedjson decodes untrusted JSON in memory proportional to its size.
//
// encoding/json alone does not: the three bytes "{}," become a whole struct, and a list
// that grows to its length leaves four times as much behind as garbage.
package boundedjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"reflect"
	"strings"
)

// The decoded value may take maxGrowth times the size of the text, and allowance more.
// An entry of a list, unless it is a number, counts as at least entrySize bytes, for its
// reader goes on to index it. So an entry needs some 20 bytes of text, as every real one has.
const (
	maxGrowth = 6
	allowance = 4 << 20
	entrySize = 120
)

// ErrTooDense is returned for a text whose value would take too much memory.
var ErrTooDense = fmt.Errorf("its lists are full of empty entries, and would take over %d times its size in memory", maxGrowth)

var errRepeated = errors.New("it gives the same list twice")

// Unmarshal is json.Unmarshal into a zero value. It first makes every list at its final
// length, for as long as the limit allows. The value's type must hold no interface.
func Unmarshal(text []byte, value any) error {
	a := allocator{budget: allowance + maxGrowth*len(text), fields: map[reflect.Type][]field{}}
	if err := a.allocate(bytes.TrimSpace(text), reflect.ValueOf(value).Elem()); err != nil {
		return err
	}
	return json.Unmarshal(text, value)
}

type allocator struct {
	budget int // in bytes
	fields map[reflect.Type][]field
}

// field is a field of a struct that may need memory of its own.
type field struct {
	name  []byte
	index []int
}

func (a *allocator) spend(size int) error {
	if a.budget -= size; a.budget < 0 {
		return ErrTooDense
	}
	return nil
}

func cost(entry reflect.Type) int {
	if entry.Kind() <= reflect.Float64 {
		return int(entry.Size())
	}
	return max(int(entry.Size()), entrySize)
}

// allocate makes room in v for what text holds. It leaves bad syntax and wrong types to encoding/json.
func (a *allocator) allocate(text []byte, v reflect.Value) error {
	if len(text) == 0 || text[0] != '[' && text[0] != '{' || reflect.PointerTo(v.Type()).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		return nil
	}
	switch v.Kind() {
	case reflect.Slice:
		return a.allocateSlice(text, v)
	case reflect.Struct:
		return a.allocateFields(text, v)
	case reflect.Map:
		return a.measureMap(text, v.Type())
	case reflect.Pointer:
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		return errors.Join(a.spend(int(v.Type().Elem().Size())), a.allocate(text, v.Elem()))
	default:
		return nil
	}
}

func (a *allocator) allocateSlice(text []byte, v reflect.Value) error {
	if v.Len() > 0 {
		return errRepeated
	}
	length := 0
	for range members(text) {
		length++
	}
	if err := a.spend(length * cost(v.Type().Elem())); err != nil {
		return err
	}
	v.Grow(length)
	for _, element := range members(text) {
		v.SetLen(v.Len() + 1)
		if err := a.allocate(element, v.Index(v.Len()-1)); err != nil {
			return err
		}
	}
	return nil
}

func (a *allocator) allocateFields(text []byte, v reflect.Value) error {
	fields := a.fieldsOf(v.Type())
	if len(fields) == 0 {
		return nil
	}
	for key, value := range members(text) {
		name := unquote(key)
		for _, f := range fields {
			if !bytes.EqualFold(name, f.name) {
				continue
			}
			if err := a.allocate(value, v.FieldByIndex(f.index)); err != nil {
				return err
			}
		}
	}
	return nil
}

// measureMap only counts, for encoding/json makes each element of a map anew.
func (a *allocator) measureMap(text []byte, t reflect.Type) error {
	element := reflect.New(t.Elem()).Elem()
	for _, value := range members(text) {
		element.SetZero()
		if err := errors.Join(a.spend(int(t.Key().Size())+cost(t.Elem())), a.allocate(value, element)); err != nil {
			return err
		}
	}
	return nil
}

func (a *allocator) fieldsOf(t reflect.Type) []field {
	fields, known := a.fields[t]
	if known {
		return fields
	}
	for _, f := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if name == "" {
			name = f.Name
		}
		switch f.Type.Kind() {
		case reflect.Slice, reflect.Struct, reflect.Map, reflect.Pointer:
			if f.IsExported() && name != "-" {
				fields = append(fields, field{[]byte(name), f.Index})
			}
		default:
		}
	}
	a.fields[t] = fields
	return fields
}

// members yields the keys and values of the object, or the elements of the array, that text begins with.
func members(text []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		var key []byte
		for i, start, depth := 1, 1, 0; i < len(text); i++ {
			switch c := text[i]; {
			case c == '"':
				for i++; i < len(text) && text[i] != '"'; i++ {
					if text[i] == '\\' {
						i++
					}
				}
			case c == '[' || c == '{':
				depth++
			case depth > 0:
				if c == ']' || c == '}' {
					depth--
				}
			case c == ':':
				key, start = bytes.TrimSpace(text[start:i]), i+1
			case c == ',' || c == ']' || c == '}':
				if value := bytes.TrimSpace(text[start:i]); len(value) == 0 || !yield(key, value) || c != ',' {
					return
				}
				start = i + 1
			}
		}
	}
}

func unquote(key []byte) []byte {
	if bytes.IndexByte(key, '\\') < 0 {
		return bytes.Trim(key, `"`)
	}
	var name string
	_ = json.Unmarshal(key, &name)
	return []byte(name)
}
