package analysis_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"sync"

	"github.com/tokbeat/tokbeat/analysis"
	"github.com/tokbeat/tokbeat/probe"
	"github.com/tokbeat/tokbeat/probe/event"
)

func Example() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `data: {"choices":[{"delta":{"content":"Hello"},"finish_reason":"stop"}]}`+"\n\ndata: [DONE]\n\n")
	}))
	defer server.Close()

	analyzer, err := analysis.New(analysis.Options{Settled: func(s *analysis.Stream) { fmt.Println(s.Outcome, s.Answer()) }})
	if err != nil {
		log.Print(err)
		return
	}
	// Emit is called from many goroutines. Under load, put a queue here, so that no probe waits for the lock.
	var mu sync.Mutex
	prober, err := probe.New(probe.Options{
		Targets:  []probe.Target{{Name: "local", URL: server.URL + "/v1", Model: "any"}},
		Requests: 2,
		Emit: func(e event.Event) {
			mu.Lock()
			defer mu.Unlock()
			analyzer.Add(e)
		},
	})
	if err != nil {
		log.Print(err)
		return
	}
	prober.Run(context.Background())
	analyzer.Finish()
	target := analyzer.Report().Targets[0]
	fmt.Println(target.Name, target.Requests, target.TTFT.N)
	// Output:
	// ok Hello
	// ok Hello
	// local 2 2
}
