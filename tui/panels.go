package tui

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tokbeat/tokbeat/internal/view"
	"github.com/tokbeat/tokbeat/internal/words"
	"github.com/tokbeat/tokbeat/probe/event"
	"github.com/tokbeat/tokbeat/tui/internal/chart"
	"github.com/tokbeat/tokbeat/tui/internal/grid"
)

// panels are the boxes under the chart in Focus, in the order in which they get room.
var panels = []struct {
	title string
	draw  func(*model, grid.Area)
}{
	{"chunks", ofStream((*model).drawChunks)},
	{"where the time went", ofStream((*model).drawWaterfall)},
	{"request", ofStream((*model).drawDetails)},
	{"findings", (*model).drawFindings},
	{"trends", (*model).drawTrends},
	{"gaps over time", (*model).drawHeatmap},
}

func ofStream(draw func(*model, grid.Area, *view.Stream)) func(*model, grid.Area) {
	return func(m *model, a grid.Area) {
		if s := m.chosenStream(); s != nil {
			draw(m, a, s)
		} else {
			a.Centre(a.H/2, grid.Faint.Of("no request"))
		}
	}
}

// drawChunks lists the chunks around the cursor, with their times and text.
func (m *model) drawChunks(a grid.Area, s *view.Stream) {
	const roomForBytes = 46
	cursor := m.cursorIn(s)
	if cursor < 0 {
		a.Centre(a.H/2, grid.Faint.Of("no output"))
		return
	}
	row := func(a grid.Area, style, gapStyle grid.Style, n, at, gap, bytes string) grid.Area {
		x := a.Text(0, 0, fmt.Sprintf("%5s %8s", n, at), style)
		x = a.Text(x, 0, fmt.Sprintf(" %7s", gap), gapStyle)
		if a.W >= roomForBytes {
			x = a.Text(x, 0, fmt.Sprintf(" %6s", bytes), style)
		}
		return a.From(x + 2)
	}
	row(a.CutTop(1), grid.Faint, grid.Faint, "chunk", "at", "gap", "bytes").Text(0, 0, "text", grid.Faint)
	first := scroll(cursor, len(s.Chunks), a.H)
	for i := first; i < min(first+a.H, len(s.Chunks)); i++ {
		c, line, gap := &s.Chunks[i], a.Row(i-first), gapBefore(s, i)
		style := when(gap.V > view.VisiblePause, grid.Warn)
		if stall := stallAt(s, i); stall != nil && gap.V > m.frame.Profile.Stall {
			style = chart.CauseStyle(stall.Cause) | grid.Bold
		}
		rest := row(line, grid.Muted, style, strconv.Itoa(i+1), fmt.Sprintf("%.3fs", c.At.Seconds()), duration(gap), strconv.Itoa(int(c.Bytes)))
		rest.Line(0, 0, chunkText(c))
		if i == cursor && m.focus.cursor.OK {
			line.Set(0, 0, '▸', grid.Accent)
			line.Mark(grid.Selected)
		}
	}
}

func chunkText(c *view.Chunk) grid.Line {
	if c.Text == "" {
		return grid.Faint.Of(words.Plural(int(c.Chars), "char"))
	}
	text := outputText([]view.Chunk{*c}, grid.Plain)
	for i := range text {
		text[i].Text = strings.ReplaceAll(text[i].Text, "\n", "↵")
	}
	return append(grid.Faint.Of(`"`), text...).Add(`"`, grid.Faint)
}

// phase is one bar of the waterfall.
type phase struct {
	name   string
	length time.Duration
	style  grid.Style
}

// phases follow each other, and leave out what did not happen or is not known.
func phases(s *view.Stream) (all []phase) {
	add := func(name string, length view.Opt[time.Duration], style grid.Style) {
		if length.OK && length.V > 0 {
			all = append(all, phase{name, length.V, style})
		}
	}
	c, wait := s.Connection.V, s.Wait
	add("DNS", view.Some(c.DNS), grid.Muted)
	add("TCP", view.Some(c.TCP), grid.Muted)
	add("TLS", view.Some(c.TLS), grid.Muted)
	connecting := len(all)
	add("network", wait.Network, grid.Accent)
	add(estimate(wait.QueueInferred)+"queue", wait.Queue, grid.Warn)
	add("model load", wait.Load, grid.Warn)
	add("prefill", wait.Prefill, grid.Held)
	add("server wait", wait.Server, grid.Accent)
	if len(s.Chunks) == 0 {
		add("wait", view.Some(s.Elapsed), grid.Accent)
		return all
	}
	first, last := s.Chunks[0].At, s.Chunks[len(s.Chunks)-1].At
	if len(all) == connecting {
		add("wait", view.Some(first), grid.Accent)
	}
	if s.FirstAnswer.OK {
		add("reasoning", view.Some(s.FirstAnswer.V-first), grid.Reasoning)
		first = s.FirstAnswer.V
	}
	add("decode", view.Some(last-first), grid.Flow)
	add("tail", s.Tail, grid.Muted)
	return all
}

func (m *model) drawWaterfall(a grid.Area, s *view.Stream) {
	const nameWidth, figureWidth = 11, 8
	all := phases(s)
	if len(all) > a.H && s.Connect.OK && !s.Connection.V.Reused {
		for len(all) > 0 && all[0].style == grid.Muted {
			all = all[1:]
		}
		all = append([]phase{{"connect", s.Connect.V, grid.Muted}}, all...)
	}
	if s.Connection.V.Reused && len(all) < a.H {
		a.CutTop(1).Text(0, 0, "connection reused", grid.Faint)
	}
	var total, done time.Duration
	for _, p := range all {
		total += p.length
	}
	for y, p := range all {
		a.Text(0, y, p.name, grid.Muted)
		a.Sub(nameWidth, y, figureWidth-1, 1).Right(0, grid.Plain.Of(words.Duration(p.length)))
		chart.Bar(a.Row(y).From(nameWidth+figureWidth), float64(done)/float64(max(total, 1)), float64(done+p.length)/float64(max(total, 1)), p.style)
		done += p.length
	}
}

func (m *model) drawDetails(a grid.Area, s *view.Stream) {
	var lines []grid.Line
	add := func(name string, values ...string) {
		value := ""
		for _, v := range values {
			if v != "" && value != "" {
				value += ", "
			}
			value += v
		}
		if value != "" {
			lines = append(lines, fact(fmt.Sprintf("%-8s", name), value, grid.Plain))
		}
	}
	p, response, route := m.pane(), s.Response.V, s.Route
	status := ""
	if s.Response.OK {
		status = "HTTP " + strconv.Itoa(response.Status)
	}
	add("id", s.RequestID)
	add("outcome", string(s.Outcome), status, s.Finish)
	add("route", only(route.Fallback, "↪ fallback"), only(s.RouteChanged && !route.Fallback, "↪ changed"), view.RouteName(route))
	add("tokens", tokenCount(s, s.PromptTokens, "in"), tokenCount(s, s.OutputTokens, "out"))
	add("of them", tokenCount(s, s.CachedTokens, "cached"), tokenCount(s, s.ReasoningTokens, "reasoning"))
	add("cost", only(s.Cost.OK, words.Dollars(s.Cost.V)))
	for _, limit := range response.RateLimits {
		add("limit", rateLimit(limit))
	}
	add("retry in", only(response.RetryAfter > 0, words.Duration(response.RetryAfter)))
	add("link", s.Connection.V.Protocol, response.Encoding, only(s.Connection.V.Proxy, "by proxy"), only(p.Clock != "", string(p.Clock)+" clock"))
	add("api", p.API, p.Model)
	add("endpoint", p.Endpoint)
	add("server", response.Server, route.Fingerprint)
	add("turn", only(s.Turn > 1, strconv.Itoa(s.Turn)))
	a.Lines(lines[:min(len(lines), a.H)])
}

func only(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func tokenCount(s *view.Stream, n view.Opt[int], what string) string {
	return only(n.OK, estimate(s.TokensEstimated)+strconv.Itoa(n.V)+" "+what)
}

func rateLimit(l event.RateLimit) string {
	count := func(v float64) string { return words.Count(int64(v)) }
	text := spell(view.From(l.Remaining), count) + "/" + spell(view.From(l.Limit), count) + " " + l.Name + " left"
	if l.Reset != nil {
		text += ", resets in " + words.Duration(*l.Reset)
	}
	return text
}

func (m *model) drawFindings(a grid.Area) {
	f := m.pane().Figures
	var full, brief []grid.Line
	for _, objective := range f.Objectives {
		full = append(full, objectiveLine(objective).Add(" "+objective.Reason, grid.Muted))
	}
	brief = append(brief, full...)
	for _, finding := range f.Findings {
		advice := grid.Accent.Of("→ ").Add(finding.Advice, grid.Plain)
		full = append(full, findingName(finding).Add(" "+finding.Evidence, grid.Muted), advice)
		brief = append(brief, findingName(finding).Add(" → "+finding.Advice, grid.Muted))
	}
	if len(f.Routes) > 1 {
		for _, route := range f.Routes {
			full = append(full, grid.Warn.Of("↪ ").Add(words.Plural(route.Streams, "stream")+" by "+route.Route, grid.Muted))
		}
	}
	switch lines := wrapAll(full, a.W); {
	case len(lines) == 0:
		a.Centre(a.H/2, grid.Faint.Of("none in the last "+words.Setting(m.frame.Window)))
	case len(lines) > a.H && len(f.Findings) > 1:
		a.Lines(wrapAll(brief, a.W))
	default:
		a.Lines(lines)
	}
}

// trend takes the axis off the bottom of a, and gives the slices to draw above it.
func (m *model) trend(a *grid.Area, gutter int) []view.Slice {
	axis := a.CutBottom(1).From(gutter)
	axis.Text(0, 0, words.Setting(m.frame.Window)+" ago", grid.Faint)
	axis.Right(0, grid.Faint.Of("now"))
	if m.frame.Focus == nil {
		return nil
	}
	return m.frame.Focus.Trend
}

func (m *model) drawTrends(a grid.Area) {
	const gutter = 11
	trend := m.trend(&a, gutter)
	inSeconds := func(v float64) string { return words.Duration(time.Duration(v * float64(time.Second))) }
	series := []struct {
		name  string
		read  func(*view.Slice) view.Opt[float64]
		spell func(float64) string
		style grid.Style
	}{
		{"TTFT", func(s *view.Slice) view.Opt[float64] { return seconds(s.TTFT) }, inSeconds, grid.Accent},
		{"gap p99", func(s *view.Slice) view.Opt[float64] { return seconds(s.GapP99) }, inSeconds, grid.Flow},
		{"tok/s", func(s *view.Slice) view.Opt[float64] { return s.Rate }, number, grid.Good},
	}
	values := make([]view.Opt[float64], len(trend))
	for i, one := range series {
		for j := range trend {
			values[j] = one.read(&trend[j])
		}
		rows := a.Tile(i, 1, len(series))
		highest := chart.Spark(rows.From(gutter), values, one.style)
		rows.Text(0, rows.H-2, one.name, grid.Muted)
		rows.Line(0, rows.H-1, grid.Faint.Of("max ").Add(spell(highest, one.spell), grid.Plain))
	}
}

func (m *model) drawHeatmap(a grid.Area) {
	trend := m.trend(&a, chart.Gutter)
	chart.GapScale.Side(a.Sub(0, 0, chart.Gutter, a.H))
	chart.Heatmap(a.From(chart.Gutter), trend, m.frame.Profile.Stall)
}
