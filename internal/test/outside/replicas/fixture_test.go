package replicas

import (
	"encoding/json"
	"io"
	"net/http"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/outside/rig"
)

// An api is the downstream. It counts the requests that reach it, by their tags.
type api struct {
	url string
	// gate holds answers back while it is locked.
	gate sync.RWMutex

	mu   sync.Mutex
	tags map[string]int
}

func startAPI(t *testing.T) *api {
	a := &api{tags: map[string]int{}}
	a.url = rig.Serve(t, a).URL
	return a
}

func (a *api) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a.mu.Lock()
	a.tags[r.FormValue("tag")]++
	a.mu.Unlock()
	a.gate.RLock()
	defer a.gate.RUnlock()
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, `{"ok": true}`) // The gateway may have been killed.
}

func (a *api) reached(tag string) int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.tags[tag]
}

// source describes the API as having the given operations, each with its summary.
func source(summaries map[string]string) object {
	paths := object{}
	for id, summary := range summaries {
		paths["/"+id] = object{"post": object{
			"operationId": id,
			"summary":     summary,
			"parameters":  []object{{"name": "tag", "in": "query", "schema": object{"type": "string"}}},
			"responses":   object{"200": object{"description": "Done."}},
		}}
	}
	text, err := json.Marshal(object{"openapi": "3.0.3", "info": object{"title": "API", "version": "1"}, "paths": paths})
	if err != nil {
		panic(err)
	}
	return object{"type": "openapi", "text": string(text)}
}

// toolset gives all of a mapping to a client. They and the target share its name.
func toolset(name string) object {
	return object{
		"name":     name,
		"mappings": []object{{"mapping": name, "target": name, "include": []string{"*"}}},
		"clients":  []object{{"client": name}},
	}
}

// publishDesk publishes the tool that [tenant.call] calls, and returns a key for it.
func publishDesk(t *testing.T, n tenant, a *api) key {
	t.Helper()
	require.NoError(t, n.admin(http.MethodPost, "apply", object{
		"tenant":   n.name,
		"targets":  []object{{"name": "desk", "url": a.url}},
		"mappings": []object{{"name": "desk", "source": source(map[string]string{"ping": "Ping."})}},
		"clients":  []object{{"name": "desk"}},
		"toolsets": []object{toolset("desk")},
	}, nil))
	k, err := n.createKey("desk")
	require.NoError(t, err)
	return k
}

// keepBusy repeats each job on a goroutine of its own, until stop is called or the
// test ends. Then it lets them finish.
func keepBusy(t *testing.T, jobs ...func()) (stop func()) {
	stopping := make(chan struct{})
	var running sync.WaitGroup
	for _, job := range jobs {
		running.Go(func() {
			for {
				select {
				case <-stopping:
					return
				default:
					job()
				}
			}
		})
	}
	stop = sync.OnceFunc(func() {
		close(stopping)
		running.Wait()
	})
	t.Cleanup(stop)
	return stop
}

// A ledger lists what a gateway has acknowledged. It is safe for concurrent use.
type ledger struct {
	mu  sync.Mutex
	ids []string
}

func (l *ledger) add(id string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ids = append(l.ids, id)
}

func (l *ledger) all() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.ids
}
