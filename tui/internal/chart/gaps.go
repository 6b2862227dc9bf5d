package chart

import (
	"time"

	"github.com/tokbeat/tokbeat/internal/view"
	"github.com/tokbeat/tokbeat/internal/words"
	"github.com/tokbeat/tokbeat/probe/event"
	"github.com/tokbeat/tokbeat/tui/internal/grid"
)

// Gaps draws a stream's gaps over its time, on GapScale: in each column the
// longest that touches it. A silence that still lasts grows as it is drawn.
func Gaps(a grid.Area, s *view.Stream, t Timeline, threshold time.Duration) {
	a.Row(a.H-1-GapScale.cell(threshold, a.H)).Fill('┄', grid.Border)
	type bar struct {
		gap   time.Duration
		style grid.Style
		set   bool
	}
	bars := make([]bar, a.W)
	raise := func(from, to time.Duration, style grid.Style) {
		// A gap's last cell goes to what came after it, so that a burst shows as a notch.
		for x := max(t.X(from), 0); x < min(max(t.X(to), t.X(from)+1), a.W); x++ {
			if to-from >= bars[x].gap {
				bars[x] = bar{to - from, style, true}
			}
		}
	}
	for i := 1; i < len(s.Chunks); i++ {
		if c, from := &s.Chunks[i], s.Chunks[i-1].At; !c.AfterLoss {
			raise(from, c.At, gapStyle(c, c.At-from))
		}
	}
	for _, stall := range s.Stalls {
		raise(stall.At, stall.At+stall.Duration, CauseStyle(stall.Cause))
	}
	for x, b := range bars {
		if b.set {
			column(a, x, GapScale.share(b.gap), b.style)
		}
	}
	for _, stall := range s.Stalls {
		from, to := t.X(stall.At), t.X(stall.At+stall.Duration)
		if label := words.Duration(stall.Duration); to-from >= len(label) {
			a.Sub(from, a.H-1, to-from, 1).Centre(0, (CauseStyle(stall.Cause) | grid.Reverse | grid.Bold).Of(label))
		}
	}
}

func gapStyle(c *view.Chunk, gap time.Duration) grid.Style {
	switch {
	case gap > view.VisiblePause:
		return grid.Warn
	case c.Kind == event.Reasoning:
		return grid.Reasoning
	}
	return grid.Flow
}
