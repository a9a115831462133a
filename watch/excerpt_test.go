package watch

import (
	"bytes"
	"strings"
	"testing"

	"lockspy/internal/testkit/reporttest"
	"lockspy/model"
)

func TestAnExcerptTellsNothingOfOtherProcesses(t *testing.T) {
	const stranger = 987654
	look := reporttest.Pair()
	look.Processes = append(look.Processes, model.Process{PID: stranger, Name: "secret"})
	look.Threads = append(look.Threads, model.Actor{PID: stranger, TID: stranger, Name: "secret"})
	look.Suspects = []model.Suspect{{Kind: model.BystanderCycle, Actors: reporttest.IDs(stranger)}}
	look.Sockets = []model.SocketEnd{{PIDs: []int{stranger}}}
	look.Notes = []model.Note{
		{Kind: model.UnreadableProcess, PID: stranger, Cause: "/home/secret"},
		{Kind: model.Traced, PID: look.Processes[0].PID, Number: 7},
	}
	excerpt := excerptOf(look, look.Findings)
	var saved bytes.Buffer
	must(t, excerpt.WriteJSON(&saved))
	if text := saved.String(); strings.Contains(text, "secret") || strings.Contains(text, "987654") || len(excerpt.Notes) != 1 {
		t.Error(text)
	}
}
