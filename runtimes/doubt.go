package runtimes

import "lockspy/model"

// LeaveOpen says that something besides the partners in a resource's one need could end its waits, though it is
// not seen to be on its way. A cycle through the resource is then no finding, but the headline tells of it and names that doubt.
func LeaveOpen(r *model.Resource, waker string) {
	r.Needs[0].Open, r.Doubt = true, model.Note{Kind: model.MayBeWoken, Subject: waker}
}
