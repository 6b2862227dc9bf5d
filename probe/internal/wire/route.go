package wire

import (
	"unicode/utf8"

	"github.com/valyala/fastjson"

	"github.com/tokbeat/tokbeat/probe/event"
)

// route follows who serves a stream, so that only news is reported.
type route struct {
	event.Route
	changed bool
	// closing says that the output is over. Gateways write the last events
	// themselves, under names of their own, so these only fill in blanks.
	closing bool
	// idAge counts the events since the id was last new.
	idAge int
	// idPerEvent says that ids name events, not the response.
	idPerEvent bool
}

func (r *route) begin(closing bool) {
	r.closing = closing
	r.idAge++
}

// note takes v as the new value of one of the route's fields.
func (r *route) note(known *string, v *fastjson.Value) {
	if name := v.GetStringBytes(); r.isNews(*known, name) {
		*known, r.changed = string(name), true
	}
}

func (r *route) isNews(known string, name []byte) bool {
	return len(name) > 0 && string(name) != known && len(name) <= maxName && (known == "" || !r.closing) && utf8.Valid(name)
}

// noteID believes a change of id only if the old one outlived its first event.
func (r *route) noteID(v *fastjson.Value) {
	switch id := v.GetStringBytes(); {
	case r.idPerEvent || !r.isNews(r.ResponseID, id):
	case r.ResponseID != "" && r.idAge <= 1:
		r.ResponseID, r.idPerEvent = "", true
	default:
		r.ResponseID, r.idAge, r.changed = string(id), 0, true
	}
}

// noteAttempts takes a gateway's count of the upstreams that it tried.
func (r *route) noteAttempts(v *fastjson.Value) {
	if n, ok := number(v); ok && n > 1 && !r.Fallback {
		r.Fallback, r.changed = true, true
	}
}

// settle returns the whole route, if the last event changed it.
func (r *route) settle() (*event.Route, bool) {
	if !r.changed {
		return nil, false
	}
	r.changed = false
	return new(r.Route), true
}
