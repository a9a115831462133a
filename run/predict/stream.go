package predict

import (
	"slices"
	"sort"
)

// write is a thread's writing to a pipe or a socket.
type write struct {
	offset uint64
	at     *Moment
}

// publish makes a thread's past known to all who read beyond an offset. With 0, that is anyone who comes later.
func (c *Channel) publish(t *Thread, offset uint64) {
	const maxUnread = 1 << 12
	if offset == 0 || len(c.unread) == maxUnread {
		c.sent = c.sent.with(t.now)
		return
	}
	c.unread = slices.Insert(c.unread, c.unreadBefore(offset+1), write{offset, t.now})
}

// observe returns what a thread knows once all before an offset has been read.
func (c *Channel) observe(t *Thread, offset uint64) clock {
	read := c.unreadBefore(offset)
	for _, w := range c.unread[:read] {
		c.sent = c.sent.with(w.at)
	}
	c.unread = c.unread[read:]
	return t.now.clock.merge(c.sent)
}

func (c *Channel) unreadBefore(offset uint64) int {
	return sort.Search(len(c.unread), func(i int) bool { return c.unread[i].offset >= offset })
}
