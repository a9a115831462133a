package dot

import (
	"fmt"

	"lockspy/model"
	"lockspy/report"
)

// conflict draws the memory of a race, with an arrow from each thread.
func (d *dot) conflict(number int, c *model.Conflict) {
	if c == nil {
		return
	}
	node, allocated := fmt.Sprintf("m%d", number), ""
	if c.AllocatedAt != nil {
		allocated = "allocated at " + d.site(*c.AllocatedAt)
	}
	d.printf("  %s [shape=note label=%s]\n", node, label(c.Object(), allocated))
	for _, a := range c.Accesses {
		d.edge(d.threads(report.Group{d.x.Actor(a.ID())}), node, report.Deed(a)+"\n"+d.site(a.Stack), false, true)
	}
}
