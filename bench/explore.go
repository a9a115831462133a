package main

import (
	"strconv"
	"time"
)

func exploreRows() []row {
	const runs = 1000
	return []row{{name: "one schedule of a test with 3 threads and 9 critical sections", measure: func() []line {
		test := compile("tellers.c")
		recorded := spy("", "run", "--", test)
		recorded.name = "`lockspy run`"
		r := race(spy(strconv.Itoa(runs)+" runs passed", "explore", "--runs", strconv.Itoa(runs), "--", test), recorded)
		r[0].time /= runs
		return []line{compare(r[0], r[1], under(time.Millisecond), faster(5))}
	}}}
}
