package dot

import "lockspy/model"

// lockOrders draws the whole lock-order graph of files that were not run, with an arrow from each lock to those that are asked for under it.
func (d *dot) lockOrders(lint *model.Lint) {
	for i := 0; lint != nil && i < len(lint.Orders); i++ {
		o := lint.Orders[i]
		d.edge(d.resource(d.x.Resource(o.Held)), d.resource(d.x.Resource(o.Wants)), d.site(o.WantsAt), false, false)
	}
}
