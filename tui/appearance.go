package tui

import (
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"github.com/tokbeat/tokbeat/themes"
	"github.com/tokbeat/tokbeat/tui/internal/chart"
	"github.com/tokbeat/tokbeat/tui/internal/grid"
)

// appearance is the look, and the themes that a key steps through.
type appearance struct {
	look   grid.Look
	themes []themes.Theme
	// reply is the terminal's answer about its background, while that arrives as keys.
	reply    string
	replying bool
}

func newAppearance(opts Options) appearance {
	a := appearance{look: grid.Look{Theme: opts.Theme, Glyphs: opts.Glyphs}, themes: []themes.Theme{opts.Theme}}
	for _, name := range themes.Names() {
		if theme, err := themes.Load(name); err == nil && !slices.Contains(a.themes, theme) {
			a.themes = append(a.themes, theme)
		}
	}
	return a
}

// fill is for large areas, which would be heavy in solid blocks.
func (a *appearance) fill() chart.Fill {
	if a.look.Glyphs.Braille {
		return chart.Dotted
	}
	return chart.Solid
}

// after is the item that follows the current one, round and round.
func after[T comparable](items []T, current T) T {
	return items[(slices.Index(items, current)+1)%len(items)]
}

func (m *model) nextTheme() {
	m.look.Theme, m.repaint = after(m.themes, m.look.Theme), true
	m.say("theme: " + m.look.Theme.Name)
}

func (m *model) nextGlyphs() {
	glyphs, err := themes.LoadGlyphs(after(themes.GlyphNames(), m.look.Glyphs.Name))
	if err == nil {
		m.look.Glyphs, m.repaint = glyphs, true
	}
	m.report("glyphs: "+glyphs.Name, err)
}

// takeReply reports whether a key is part of the terminal's answer to the
// question of its background, which Bubble Tea does not know from typing.
func (m *model) takeReply(key tea.KeyMsg) bool {
	const opening, longest = "11;rgb", 32
	switch name := key.String(); {
	case name == "alt+]":
		m.reply, m.replying = "", true
		return true
	case !m.replying:
		return false
	case name == `alt+\` || name == "ctrl+g" || name == "esc":
		m.replying = false
		m.adoptBackground(strings.TrimPrefix(m.reply, "11;"))
		return true
	}
	m.reply += string(key.Runes)
	m.replying = key.Type == tea.KeyRunes && len(m.reply) <= longest &&
		(strings.HasPrefix(m.reply, opening) || strings.HasPrefix(opening, m.reply))
	return m.replying
}

func (m *model) adoptBackground(spec string) {
	color := ansi.XParseColor(spec)
	if color == nil || !m.look.Theme.Guessed {
		return
	}
	if r, g, b, _ := color.RGBA(); 299*r+587*g+114*b > 1000*0x8000 { // luma above a half
		m.look.Theme, m.repaint = themes.Blend(true), true
		m.themes[0] = m.look.Theme
	}
}
