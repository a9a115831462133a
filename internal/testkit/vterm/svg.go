package vterm

import (
	"fmt"
	"html"
	"image/color"
	"strings"

	uv "github.com/charmbracelet/ultraviolet"
)

// A cell of DejaVu Sans Mono at this size, in which box-drawing characters just touch.
const fontSize, cellWidth, cellHeight, baseline, margin = 15, 9, 18, 14, 12

// SVG draws the screen.
func (t *Terminal) SVG() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	e := t.emulator
	var papers, inks strings.Builder
	for y := range e.Height() {
		for x := range e.Width() {
			cell := e.CellAt(x, y)
			if cell == nil || cell.Width == 0 {
				continue
			}
			ink, paper := hex(cell.Style.Fg, e.ForegroundColor()), hex(cell.Style.Bg, e.BackgroundColor())
			if cell.Style.Attrs&uv.AttrReverse != 0 {
				ink, paper = paper, ink
			}
			left, top := margin+x*cellWidth, margin+y*cellHeight
			fmt.Fprintf(&papers, `<rect x="%d" y="%d" width="%d" height="%d" fill="%s"/>`, left, top, cell.Width*cellWidth, cellHeight, paper)
			fmt.Fprintf(&inks, `<text x="%d" y="%d" fill="%s"%s>%s</text>`, left, top+baseline, ink, emphasis(cell.Style), html.EscapeString(cell.Content))
		}
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="DejaVu Sans Mono" font-size="%d">`+
		`<rect width="100%%" height="100%%" rx="8" fill="%s"/><g shape-rendering="crispEdges">%s</g>%s</svg>`,
		e.Width()*cellWidth+2*margin, e.Height()*cellHeight+2*margin, fontSize, hex(nil, e.BackgroundColor()), &papers, &inks)
}

func emphasis(style uv.Style) string {
	switch {
	case style.Attrs&uv.AttrBold != 0:
		return ` font-weight="bold"`
	case style.Attrs&uv.AttrFaint != 0:
		return ` opacity="0.6"`
	default:
		return ""
	}
}

func hex(c, otherwise color.Color) string {
	if c == nil {
		c = otherwise
	}
	r, g, b, _ := c.RGBA()
	return fmt.Sprintf("#%02x%02x%02x", r>>8, g>>8, b>>8)
}
