package analysis

import (
	"testing"

	"github.com/tokbeat/tokbeat/internal/seeded"
)

func TestMain(m *testing.M) {
	seeded.Rapid()
	m.Run()
}
