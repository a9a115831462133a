package model

import (
	"fmt"
	"math"
	"strconv"
	"time"
)

// Age is a lower bound on how long something has lasted, or 0 if none is known. JSON has it in seconds.
type Age time.Duration

// String gives about two digits: "0.4 s", "14 min", "3 h 5 min".
func (a Age) String() string {
	const day = 24 * time.Hour
	switch d := time.Duration(a); {
	case d < 10*time.Second:
		return strconv.FormatFloat(d.Truncate(time.Second/10).Seconds(), 'f', -1, 64) + " s"
	case d < 2*time.Minute:
		return fmt.Sprintf("%d s", d/time.Second)
	case d < 2*time.Hour:
		return fmt.Sprintf("%d min", d/time.Minute)
	case d < 2*day:
		return fmt.Sprintf("%d h %d min", d/time.Hour, d%time.Hour/time.Minute)
	default:
		return fmt.Sprintf("%d d %d h", d/day, d%day/time.Hour)
	}
}

// IsTelling reports whether the age is long enough to be worth a word.
func (a Age) IsTelling() bool { return a >= Age(time.Second/10) }

// AgeOf rounds a duration down to what JSON keeps.
func AgeOf(d time.Duration) Age { return Age(max(d, 0).Truncate(time.Millisecond)) }

// MarshalJSON implements json.Marshaler.
func (a Age) MarshalJSON() ([]byte, error) {
	return strconv.AppendFloat(make([]byte, 0, 16), float64(time.Duration(a).Milliseconds())/1000, 'f', -1, 64), nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (a *Age) UnmarshalJSON(text []byte) error {
	const longest = 1e9
	seconds, err := strconv.ParseFloat(string(text), 64)
	if err != nil || seconds < 0 || seconds > longest {
		return fmt.Errorf("%.20s is no age in seconds", text)
	}
	*a = Age(math.Round(1000*seconds)) * Age(time.Millisecond)
	return nil
}
