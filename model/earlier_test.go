package model_test

import (
	"bytes"
	"testing"

	"lockspy/internal/testkit/reporttest"
	"lockspy/model"
)

func TestEarlierHangsSurviveTheReuseOfTheirTIDs(t *testing.T) {
	var saved bytes.Buffer
	if err := reporttest.Pair().WithEarlier([]*model.Report{reporttest.Pair(), reporttest.Hostile(), reporttest.Pair()}).WriteJSON(&saved); err != nil {
		t.Fatal(err)
	}
	r, err := model.Read(&saved)
	if err != nil || len(r.Findings) != 4 || len(r.Processes) != 4 {
		t.Fatalf("%v: %+v", err, r)
	}
	x := model.NewIndex(r)
	if first, last := x.Signature(&r.Findings[0]), x.Signature(&r.Findings[3]); first != last {
		t.Errorf("%q has become %q", first, last)
	}
}
