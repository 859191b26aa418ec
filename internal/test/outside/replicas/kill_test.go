package replicas

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/outside/rig"
	"github.com/mcpgov/mcpgov/internal/test/pgtest"
)

func TestAKilledGatewayLosesNothingThatItAcknowledged(t *testing.T) {
	t.Run("SQLite", func(t *testing.T) { killRepeatedly(t, filepath.Join(t.TempDir(), "mcpgov.db")) })
	t.Run("PostgreSQL", func(t *testing.T) { killRepeatedly(t, pgtest.URL(t)) })
}

func TestAKilledGatewayLeavesARecordOfEachWriteThatWasUnderWay(t *testing.T) {
	t.Run("SQLite", func(t *testing.T) { killDuringWrites(t, filepath.Join(t.TempDir(), "mcpgov.db")) })
	t.Run("PostgreSQL", func(t *testing.T) { killDuringWrites(t, pgtest.URL(t)) })
}

func killDuringWrites(t *testing.T, db string) {
	const writes = 20
	n, downstream := tenant{startGateway(t, db), "acme"}, startAPI(t)
	k := publishDesk(t, n, downstream)
	_, err := n.call(k, "answered")
	require.NoError(t, err)

	downstream.gate.Lock()
	defer downstream.gate.Unlock()
	var calls sync.WaitGroup
	for range writes {
		calls.Go(func() { _, _ = n.call(k, "held") })
	}
	require.Eventually(t, func() bool { return downstream.reached("held") == writes }, rig.Patience, tick)
	n.kill()
	calls.Wait()

	n.gateway = startGateway(t, db)
	outcomes := map[string]int{}
	for _, record := range list[struct{ Outcome string }](t, n, "audit") {
		outcomes[record.Outcome]++
	}
	assert.Equal(t, map[string]int{"ok": 1, "unknown": writes}, outcomes)
}

func killRepeatedly(t *testing.T, db string) {
	n := tenant{startGateway(t, db), "acme"}
	w := &workload{api: startAPI(t)}
	w.key = publishDesk(t, n, w.api)
	require.NoError(t, w.publish(n))

	random := rand.New(rand.NewPCG(1, 2))
	kills, unanswered := count(4, 50), 0
	for range kills {
		w.runAndKill(t, n, time.Duration(random.Int64N(int64(200*time.Millisecond))))
		n.gateway = startGateway(t, db)

		acknowledged := int(w.edition.Load())
		stored := requireWholeEdition(t, n, w.api)
		require.Contains(t, []int{acknowledged, acknowledged + 1}, stored, "the edition that is stored")
		unanswered += stored - acknowledged
		w.edition.Store(int64(stored))
	}

	// Nothing could bring a lost key or record back, so one look covers every kill.
	keys := map[string]key{}
	for _, k := range list[key](t, n, "clients/desk/keys") {
		keys[k.ID] = k
	}
	for _, id := range w.created.all() {
		require.NotEmpty(t, keys[id].ID, "key %s is lost", id)
	}
	for _, id := range w.revoked.all() {
		require.NotEmpty(t, keys[id].RevokedAt, "the revocation of key %s is lost", id)
	}
	assert.Empty(t, n.unrecorded(t, w.answered.all()), "answered calls have no audit record")

	type change struct{ Kind, Name string }
	history := slices.DeleteFunc(list[change](t, n, "changes"), func(c change) bool { return c != change{"toolset", "news"} })
	assert.Equal(t, int(w.edition.Load()), len(history), "the history has one entry for each edition")

	t.Logf("%d kills: %d answered calls, %d key changes, %d publications, of which %d were stored but not acknowledged",
		kills, len(w.answered.all()), len(w.created.all())+len(w.revoked.all()), w.edition.Load(), unanswered)
}

// A workload calls, publishes and changes keys, and remembers what was acknowledged.
type workload struct {
	api *api
	key key

	edition                    atomic.Int64
	answered, created, revoked ledger
}

// runAndKill kills the gateway a while after every job has succeeded on it.
func (w *workload) runAndKill(t *testing.T, n tenant, after time.Duration) {
	jobs := []func(tenant) error{w.publish, w.replaceKey, w.call, w.call, w.call, w.call}
	var (
		busy      []func()
		succeeded atomic.Int64
		killing   atomic.Bool
	)
	for _, job := range jobs {
		succeed := sync.OnceFunc(func() { succeeded.Add(1) })
		busy = append(busy, func() {
			err := job(n)
			if err == nil {
				succeed()
			} else if _, answered := errors.AsType[*statusError](err); answered || !killing.Load() {
				assert.NoError(t, err)
			}
		})
	}
	stop := keepBusy(t, busy...)
	require.Eventually(t, func() bool { return int(succeeded.Load()) == len(jobs) || t.Failed() }, rig.Patience, time.Millisecond)
	time.Sleep(after)
	killing.Store(true)
	n.kill()
	stop()
	require.False(t, t.Failed(), "the workload failed before the kill")
}

func (w *workload) call(n tenant) error {
	id, err := n.call(w.key, "")
	if err == nil {
		w.answered.add(id)
	}
	return err
}

func (w *workload) replaceKey(n tenant) error {
	k, err := n.createKey("desk")
	if err != nil {
		return err
	}
	w.created.add(k.ID)
	if err := n.revokeKey(k); err != nil {
		return err
	}
	w.revoked.add(k.ID)
	return nil
}

func (w *workload) publish(n tenant) error {
	err := n.admin(http.MethodPost, "apply", edition(w.edition.Load()+1).manifest(w.api), nil)
	if err == nil {
		w.edition.Add(1)
	}
	return err
}

// An edition is one of a series of publications. Each changes a target, a client,
// a mapping and a toolset, withdraws ten tools, adds ten, and describes ten anew.
type edition int

func (e edition) String() string { return strconv.Itoa(int(e)) }

func (e edition) summaries() map[string]string {
	summaries := map[string]string{}
	for i := range 20 {
		summaries[fmt.Sprint("op", (10*int(e)+i)%50)] = "Edition " + e.String() + "."
	}
	return summaries
}

func (e edition) manifest(a *api) object {
	news := toolset("news")
	news["prompt"] = e.String()
	return object{
		"tenant":   "acme",
		"targets":  []object{{"name": "news", "url": a.url, "label": e.String()}},
		"mappings": []object{{"name": "news", "source": source(e.summaries())}},
		"clients":  []object{{"name": "news", "prompt": e.String()}},
		"toolsets": []object{news},
	}
}

// requireWholeEdition returns the edition that is stored, which administrators and
// callers must see all of, with nothing of any other.
func requireWholeEdition(t *testing.T, n tenant, a *api) int {
	t.Helper()
	// A change waits its turn, so after this one no commit of the killed process is under way.
	k, err := n.createKey("news")
	require.NoError(t, err)

	var target struct {
		Label edition `json:",string"`
	}
	require.NoError(t, n.admin(http.MethodGet, "targets/news", nil, &target))
	e := target.Label

	var plan struct{ Changes []object }
	require.NoError(t, n.admin(http.MethodPost, "plan", e.manifest(a), &plan))
	require.Empty(t, plan.Changes, "edition %d is half applied", e)

	var listing struct {
		Tools []struct{ Name, Description string }
	}
	require.NoError(t, n.mcp(k, "tools/list", object{}, &listing))
	listed := map[string]string{}
	for _, tool := range listing.Tools {
		listed[strings.TrimPrefix(tool.Name, "news-")] = tool.Description
	}
	require.Equal(t, e.summaries(), listed, "the tools of edition %d", e)
	return int(e)
}
