package trace

import (
	"bytes"
	"errors"
	"reflect"
	"testing"
)

func TestEveryPrefixOfAFileGivesAPrefixOfItsEvents(t *testing.T) {
	events := []Event{
		{Kind: Process, Thread: 1, Object: 4121, Payload: []byte{}},
		{Kind: Woken, Timed: true, Thread: 2, Epoch: 3, Object: 4, Value: 5, Stack: 6, Kept: 7, Payload: bytes.Repeat([]byte{9}, ClaimSize)},
		{Kind: Summary, Payload: []byte("{}")},
	}
	var file bytes.Buffer
	w := NewWriter(&file)
	for i := range events {
		w.Write(&events[i])
		w.Flush()
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	for size := len(magic) + 2; size <= file.Len(); size++ {
		count := 0
		err := Replay(bytes.NewReader(file.Bytes()[:size]), func(e *Event) {
			if !reflect.DeepEqual(*e, events[count]) {
				t.Errorf("event %+v, want %+v", *e, events[count])
			}
			count++
		})
		whole := size == file.Len()
		if err == nil && count != len(events) || err != nil && (whole || !errors.Is(err, ErrCutShort)) {
			t.Errorf("%d of %d bytes: %d events and %v", size, file.Len(), count, err)
		}
	}
}

func TestOnlyASummaryMayBeLarge(t *testing.T) {
	for kind, want := range map[Kind]error{Request: ErrCutShort, Summary: nil} {
		var file bytes.Buffer
		w := NewWriter(&file)
		w.Write(&Event{Kind: kind, Payload: bytes.Repeat([]byte("{"), 1<<20)})
		w.Write(&Event{Kind: Summary})
		if err := errors.Join(w.Close(), Replay(&file, func(*Event) {})); !errors.Is(err, want) {
			t.Errorf("a large event of kind %d gives %v, want %v", kind, err, want)
		}
	}
}
