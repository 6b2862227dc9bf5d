package analysis

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"
	"time"

	"github.com/tokbeat/tokbeat/probe/event"
)

// traffic feeds four targets at 50 chunks a second each, with a stall now and then.
type traffic struct {
	*Analyzer
	random    *rand.Rand
	now, tick time.Duration
	stream    uint64
}

func newTraffic(b *testing.B) *traffic {
	return &traffic{Analyzer: mustNew(b, Options{Window: 5 * time.Minute}), random: rand.New(rand.NewPCG(1, 2))}
}

func (f *traffic) feed(chunks int) {
	const targets, length = 4, 200
	for range chunks / (targets * length) {
		for i := range uint64(targets) {
			f.Add(event.Event{Kind: event.KindStart, At: f.now, Stream: f.stream + i + 1, Start: &event.Start{Target: "abcd"[i : i+1], Role: event.Measure, Scheduled: f.now}})
		}
		for i := range targets * length {
			if f.now += time.Duration(f.random.Int64N(int64(10 * time.Millisecond))); f.random.IntN(20_000) == 0 {
				f.now += time.Second
			}
			f.Add(event.Event{Kind: event.KindChunk, At: f.now, Stream: f.stream + uint64(i%targets) + 1, Chunk: event.Chunk{Kind: event.Answer, Chars: 5, Bytes: 200, Text: " word"}})
			if f.now > f.tick {
				f.tick = f.now + time.Second
				f.Add(event.Event{Kind: event.KindTick, At: f.now, Tick: &event.Tick{Wall: epoch.Add(f.now)}})
			}
		}
		for range targets {
			f.stream++
			f.Add(event.Event{Kind: event.KindEnd, At: f.now, Stream: f.stream, End: &event.End{Outcome: event.OK}})
		}
	}
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// BenchmarkTenMillionChunks is 14 hours of four panes. The stores are full after the first fifth.
func BenchmarkTenMillionChunks(b *testing.B) {
	for b.Loop() {
		f, began := newTraffic(b), time.Now()
		f.feed(2e6)
		full := liveHeap()
		f.feed(8e6)
		b.ReportMetric(10/time.Since(began).Seconds(), "Mchunks/s")
		b.ReportMetric((liveHeap()/full-1)*100, "%-heap-growth")
		b.ReportMetric(full/1e6, "MB-heap")
		runtime.KeepAlive(f)
	}
}

// BenchmarkFrame makes a frame with fresh figures, as the screen does twice a second.
func BenchmarkFrame(b *testing.B) {
	for _, age := range []time.Duration{time.Minute, 5 * time.Minute, time.Hour, 7 * 24 * time.Hour} {
		b.Run(fmt.Sprint("after-", age), func(b *testing.B) {
			f := newTraffic(b)
			for f.now < age {
				f.feed(800)
			}
			for b.Loop() {
				f.Frame(f.now, Query{Streams: 8, Log: 5})
			}
		})
	}
}
