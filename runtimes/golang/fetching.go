package golang

import (
	"reflect"
	"strings"

	"lockspy/disasm"
	"lockspy/model"
	"lockspy/runtimes/golang/code"
	"lockspy/runtimes/golang/image"
)

// Code that has yet to fetch its object does not tell which it will be. This file says when it may be the awaited one.

// fetchesTheLike returns the function in which a goroutine has yet to fetch an object that could be this one, and to end a wait for it.
func (s *wakerSearch) fetchesTheLike(g *goroutine) string {
	const innermost = 16
	for i, f := range g.frames[:min(len(g.frames), innermost)] {
		if !g.isWhole || !s.code.MayDo(f.Func, s.ending()) || !s.isOwn(f.Func) {
			continue
		}
		for _, v := range s.code.Prospects(f.Func, f.pc, s.ending()).Ahead {
			if _, known := s.activation(s.heap, g, i).evaluate(v); !known && s.mayBeFetched(v, f.Func) {
				return writtenAs(f)
			}
		}
	}
	return ""
}

// mayBeFetched reports whether an object that cannot be told yet could be this one. It is not if it is new, a timer's or a context's, or in another field.
func (s *wakerSearch) mayBeFetched(object disasm.Value, in *image.Func) bool {
	p := slotOf(object)
	if p.offset != 0 || !p.isPointer && s.kind != model.Channel {
		return s.isLikeField(p) || s.owner == 0 && !s.isOtherChannel(p, in)
	}
	maker, _ := s.code.Maker(p.base)
	isDone := s.ending() == code.Receive && !p.isPointer && strings.HasSuffix(maker, ".Done")
	return !isDone && !strings.HasPrefix(maker, "runtime.makechan") && !strings.HasPrefix(maker, "time.")
}

// isOtherChannel reports whether the structs of a function's package have channels in some field, and only ones of other values than this one's.
func (s *wakerSearch) isOtherChannel(p slot, in *image.Func) (is bool) {
	if s.kind != model.Channel {
		return false
	}
	pkg, _ := splitName(in.Name)
	for _, t := range s.image.StructsNamed(pkg + ".") {
		if path, channel := t.PathTo(uint64(p.offset), func(t *image.Type) bool { return t.Kind == reflect.Chan }); path != "" {
			if is = channel.Element() != s.image.ElementOf(s.heap, s.at); !is {
				break
			}
		}
	}
	return is
}
