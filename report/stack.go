package report

import (
	"strconv"

	"lockspy/model"
)

// Columns are a frame's name and place, for a table.
func Columns(f model.Frame) []Phrase {
	place := Say(PlaceName, f.Place())
	if f.Guessed {
		place = Joined(" ", place, Say(Doubtful, "(guessed)"))
	}
	return []Phrase{Say(FunctionName, f.Name()), place}
}

// RunColumns are a run's name and place, for a table.
func RunColumns(r model.Run) []Phrase {
	columns := Columns(r.Frame)
	if columns[0] == nil {
		columns[0] = Say(Aside, "??")
	}
	if r.Times > 1 {
		columns[1] = Joined(" ", columns[1], Say(Aside, "("+strconv.Itoa(r.Times)+" times)"))
	}
	return columns
}
