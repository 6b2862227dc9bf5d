package tui

import (
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/tokbeat/tokbeat/tui/internal/grid"
)

// press handles a key, or each of several that arrived together.
func (m *model) press(msg tea.KeyMsg) tea.Cmd {
	if m.takeReply(msg) {
		return nil
	}
	switch {
	case msg.Paste:
		// A paste is text for the prompt, and never a run of commands.
		if m.prompt.open {
			m.typePrompt(msg)
		}
		return nil
	case msg.Alt:
		// An escape and the key after it, run together by a slow link.
		msg.Alt = false
		return tea.Batch(m.pressOne(tea.KeyMsg{Type: tea.KeyEsc}), m.press(msg))
	case msg.Type != tea.KeyRunes:
		return m.pressOne(msg)
	}
	var cmds []tea.Cmd
	for _, r := range msg.Runes {
		cmds = append(cmds, m.pressOne(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune{r}}))
	}
	return tea.Batch(cmds...)
}

func (m *model) pressOne(msg tea.KeyMsg) (cmd tea.Cmd) {
	key := msg.String()
	if m.prompt.open && key != "ctrl+c" && key != "ctrl+z" {
		m.typePrompt(msg)
		return nil
	}
	if m.help.open && m.help.takes(key, m.h) {
		return nil
	}
	b, set := m.lookUp(key)
	if b == nil {
		return nil
	}
	m.toast = toast{}
	switch {
	case m.help.open && b.group != "Screen" && b.group != "Views":
		return nil // nothing is changed unseen behind the help
	case b.do != nil:
		b.do(m)
	case b.step != nil:
		b.step(m, 2*set-1)
	default:
		cmd = b.pick(m, set)
	}
	m.pull(true)
	return cmd
}

func keyHint(label, word string) grid.Line {
	return grid.Line{{Text: label, Style: grid.Accent}, {Text: " " + word, Style: grid.Muted}}
}

// drawFooter lists the keys that matter most here. Help and quit are always among them.
func (m *model) drawFooter(a grid.Area) {
	const between, kept = "  ", 2
	var hints []grid.Line
	switch {
	case m.prompt.open:
		hints = []grid.Line{keyHint("enter", "race"), keyHint("ctrl+u", "clear"), keyHint("esc", "cancel"), keyHint("ctrl+c", "quit")}
	case m.help.open:
		hints = []grid.Line{keyHint("↑↓", "scroll"), keyHint("esc", "close"), keyHint("q", "quit")}
	default:
		hints = m.hints()
	}
	last := grid.Join(between, hints[len(hints)-kept:]...)
	a.Right(0, last)
	if room := a.W - last.Width() - len(between); room >= hints[0].Width() {
		a.Line(0, 0, grid.Fit(hints[:len(hints)-kept], between, room))
	}
}

func (m *model) hints() (hints []grid.Line) {
	var said []string
	for i := range bindings {
		b := &bindings[i]
		if b.short == "" || slices.Contains(said, b.short) {
			continue
		}
		if taker, _ := m.lookUp(b.keys[0][0]); taker == b {
			hints, said = append(hints, keyHint(b.label, m.wordFor(b))), append(said, b.short)
		}
	}
	return hints
}

// wordFor is what a key would do now.
func (m *model) wordFor(b *binding) string {
	switch {
	case b.short == "freeze" && m.at.OK:
		return "go live"
	case b.short == "pause" && m.frame.Replay.Paused:
		return "play"
	case b.short == "pause probing" && m.halted():
		return "resume probing"
	}
	return b.short
}
