package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/masterkey"
)

// expire has the server refuse its first session from now on.
func (s *script) expire() {
	do := s.Do
	s.Do = func(r *http.Request) (*http.Response, error) {
		if r.Header.Get("Mcp-Session-Id") == "s1" {
			return &http.Response{StatusCode: http.StatusNotFound, Body: http.NoBody}, nil
		}
		return do(r)
	}
}

func (s *script) callOn(ctx context.Context, replica *Pool, method string) error {
	_, err := replica.Call(ctx, s.Server, method, params{}, s.write)
	return err
}

// age moves the start and the last use of the script's session back.
func (s *script) age(t *testing.T, by time.Duration) {
	r, err := s.pool.load(t.Context(), "acme", s.Key)
	require.NoError(t, err)
	r.Began, r.Used = r.Began.Add(-by), r.Used.Add(-by)
	value, err := json.Marshal(r)
	require.NoError(t, err)
	_, err = s.pool.State.Swap(t.Context(), "acme", sessionPrefix+s.Key, r.version, value, time.Time{})
	require.NoError(t, err)
}

func TestReplicasThatStartAtOnceAgreeOnOneSession(t *testing.T) {
	s := newScript(t, succeed)
	var started, calls sync.WaitGroup
	do := s.Do
	s.Do = func(r *http.Request) (*http.Response, error) {
		if r.Header.Get("Mcp-Session-Id") == "" {
			started.Done()
			started.Wait()
		}
		return do(r)
	}
	replicas := []*Pool{s.pool, newReplica(t, s.pool.KeeperOptions)}
	started.Add(len(replicas))
	for _, replica := range replicas {
		calls.Go(func() { assert.NoError(t, s.callOn(t.Context(), replica, methodCallTool)) })
	}
	calls.Wait()
	for _, replica := range replicas {
		replica.background.Wait()
	}
	require.Equal(t, 1, s.count("DELETE"))
	loser := map[int]string{1: "s1", 0: "s2"}[s.count("DELETE s1")]
	assert.Equal(t, 1, s.count("POST "+loser), "it only finished its handshake")
	assert.Equal(t, 2, s.count("tools/call"))
}

func TestReplicasUseNoRequestIDOfEachOthers(t *testing.T) {
	a, b := NewPool(), NewPool()
	defer a.Close(t.Context())
	defer b.Close(t.Context())
	assert.NotEqual(t, a.ids.Load(), b.ids.Load())
}

func TestACallIsNotRunInPlaceOfASessionThatIsGone(t *testing.T) {
	for _, write := range []bool{false, true} {
		s := newScript(t, succeed)
		s.write = write
		other := newReplica(t, s.pool.KeeperOptions)
		require.NoError(t, s.call(t.Context()))
		require.NoError(t, s.call(t.Context()), "an odd answer to a ping ends nothing")
		s.expire()

		err := s.callOn(t.Context(), other, methodCallTool)
		require.ErrorIs(t, err, errLost)
		assert.Equal(t, write, source.Unsent(err), "a write finds out by a ping")
		assert.Equal(t, 1, s.count(`"initialize"`))

		require.NoError(t, s.call(t.Context()), "the model is told once, on any replica")
		assert.Equal(t, 2, s.count("POST s2 "), "the end of a handshake, and the call")
	}
}

func TestOnlyAToolsCallUsesUpTheNewsOfALoss(t *testing.T) {
	s := newScript(t, succeed)
	require.NoError(t, s.call(t.Context()))
	s.expire()
	require.NoError(t, s.callOn(t.Context(), s.pool, "completion/complete"))
	require.ErrorIs(t, s.callOn(t.Context(), s.pool, "resources/read"), errLost)
	require.NoError(t, s.callOn(t.Context(), s.pool, "resources/read"))
	require.ErrorIs(t, s.call(t.Context()), errLost)
	require.NoError(t, s.call(t.Context()))
	assert.Equal(t, 2, s.count(`"initialize"`))
}

func TestASessionInWhichNoToolWasCalledIsReplacedSilently(t *testing.T) {
	s := newScript(t, succeed)
	s.write = true
	require.NoError(t, s.callOn(t.Context(), s.pool, "resources/read"))
	s.expire()
	require.NoError(t, s.call(t.Context()))
	assert.Equal(t, []int{2, 1}, []int{s.count(`"initialize"`), s.count("tools/call")})
}

func TestAnyReplicaEndsAnIdleSessionAndTheModelIsTold(t *testing.T) {
	s := newScript(t, succeed)
	other := newReplica(t, s.pool.KeeperOptions)
	require.NoError(t, s.call(t.Context()))
	s.age(t, idleTimeout)
	require.NoError(t, s.call(t.Context()))
	require.NoError(t, other.sweep(t.Context()))
	require.Zero(t, s.count("DELETE"), "a call renews it")

	s.age(t, idleTimeout)
	require.NoError(t, other.sweep(t.Context()))
	assert.Equal(t, 1, s.count("DELETE s1 "))
	require.ErrorIs(t, s.call(t.Context()), errLost)
	require.NoError(t, s.call(t.Context()))
}

func TestASessionInUseIsNotIdle(t *testing.T) {
	var s *script
	s = newScript(t, func(w http.ResponseWriter, r *http.Request, m message) {
		s.age(t, idleTimeout)
		assert.NoError(t, s.pool.sweep(r.Context()))
		succeed(w, r, m)
	})
	require.NoError(t, s.call(t.Context()))
	require.NoError(t, newReplica(t, s.pool.KeeperOptions).sweep(t.Context()))
	assert.Zero(t, s.count("DELETE"))
}

func TestAReplicaThatNeverUsedASessionEndsItWithItsOwnersAccess(t *testing.T) {
	s := newScript(t, succeed)
	require.NoError(t, s.call(t.Context()))
	keeping := s.pool.KeeperOptions
	keeping.Allowed = func(context.Context, string) (func(source.Owner) bool, error) {
		return func(source.Owner) bool { return false }, nil
	}
	require.NoError(t, newReplica(t, keeping).sweep(t.Context()))
	assert.Equal(t, 1, s.count("DELETE s1 "))
}

func TestACallerWhoOpensTooManySessionsLosesOnlyItsOwn(t *testing.T) {
	s := newScript(t, succeed)
	for _, s.Key = range []string{"c/modest/1/", "c/greedy/oldest/"} {
		require.NoError(t, s.call(t.Context()))
		s.age(t, time.Minute)
	}
	for i := range maxSessions - 2 {
		_, err := s.pool.create(t.Context(), record{tenant: "acme", key: fmt.Sprint("c/greedy/", i), Name: "n"}, new(session))
		require.NoError(t, err)
	}
	for _, s.Key = range []string{"another-client/k/1/", "c/greedy/newest/"} {
		require.NoError(t, s.call(t.Context()))
		s.pool.background.Wait()
	}
	assert.Equal(t, []int{1, 1}, []int{s.count("DELETE"), s.count("DELETE s2 ")})
	s.Key = "c/greedy/oldest/"
	require.ErrorIs(t, s.call(t.Context()), errLost)
}

func TestASessionThatAReplicaHasNoRoomForIsFoundAgain(t *testing.T) {
	s := newScript(t, succeed)
	require.NoError(t, s.call(t.Context()))
	for i := range maxSlots {
		_, err := s.pool.acquire(Server{Key: fmt.Sprint(i)})
		require.NoError(t, err)
	}
	require.Len(t, s.pool.slots, maxSlots)
	require.NotContains(t, s.pool.slots, slotKey{"acme", s.Key})
	require.NoError(t, s.call(t.Context()))
	assert.Equal(t, 1, s.count(`"initialize"`))
}

func TestCookiesFollowTheirSessionAndNoOther(t *testing.T) {
	var got []string
	set := []string{"pin=a; Path=/; HttpOnly", "pin=b", "pin=; Max-Age=0", "", ""}
	s := newScript(t, func(w http.ResponseWriter, r *http.Request, m message) {
		w.Header().Set("Set-Cookie", set[len(got)])
		got = append(got, r.Header.Get("Cookie"))
		succeed(w, r, m)
	})
	other := newReplica(t, s.pool.KeeperOptions)
	require.NoError(t, s.call(t.Context()))
	require.NoError(t, s.callOn(t.Context(), other, methodCallTool))
	set[2], set[3] = "", set[2]
	mine := s.Key
	for _, s.Key = range []string{"c/stranger/", mine} {
		require.NoError(t, s.call(t.Context()))
	}
	require.NoError(t, s.callOn(t.Context(), other, methodCallTool))
	assert.Equal(t, []string{"", "pin=a", "", "pin=b", ""}, got)
}

func TestASessionIsEncryptedAndIsLostWithItsKey(t *testing.T) {
	s := newScript(t, succeed)
	withKey := func(letter string) *Pool {
		keeping := s.pool.KeeperOptions
		cipher, err := masterkey.New(strings.Repeat(letter, 16) + "0123456789abcdef")
		require.NoError(t, err)
		keeping.Cipher = cipher
		return newReplica(t, keeping)
	}
	for _, replica := range []*Pool{withKey("a"), withKey("a")} {
		require.NoError(t, s.callOn(t.Context(), replica, methodCallTool))
	}
	assert.Equal(t, 1, s.count(`"initialize"`))
	r, err := s.pool.load(t.Context(), "acme", s.Key)
	require.NoError(t, err)
	assert.NotContains(t, string(r.Terms), `"s1"`)

	other := withKey("b")
	require.ErrorIs(t, s.callOn(t.Context(), other, methodCallTool), errLost)
	require.NoError(t, s.callOn(t.Context(), other, methodCallTool))
}

// A watchedState counts its loads, and fails them once it is down.
type watchedState struct {
	store.State
	loads atomic.Int64
	down  atomic.Bool
}

func (w *watchedState) Load(ctx context.Context, tenant, key string) (store.Entry, error) {
	if w.loads.Add(1); w.down.Load() {
		return store.Entry{}, errors.New("down")
	}
	return w.State.Load(ctx, tenant, key)
}

func watched(t *testing.T, k source.KeeperOptions) (*Pool, *watchedState) {
	state := &watchedState{State: k.State}
	k.State = state
	return newReplica(t, k), state
}

func TestAnOutageOfTheStateStartsNoSecondSession(t *testing.T) {
	s := newScript(t, succeed)
	knowing, state := watched(t, s.pool.KeeperOptions)
	require.NoError(t, s.callOn(t.Context(), knowing, methodCallTool))
	state.down.Store(true)
	require.NoError(t, s.callOn(t.Context(), knowing, methodCallTool))
	err := s.callOn(t.Context(), newReplica(t, knowing.KeeperOptions), methodCallTool)
	assert.True(t, source.Unsent(err))
	assert.Equal(t, 1, s.count(`"initialize"`))
}

func TestAServerWithoutSessionsCostsACallNoQuery(t *testing.T) {
	first, server := serve(t, answering(func(message) string { return `{"protocolVersion":"2025-06-18"}` }))
	pool, state := watched(t, first.KeeperOptions)
	var loads []int64
	for range 2 {
		_, err := pool.Call(t.Context(), server, methodCallTool, params{}, true)
		require.NoError(t, err)
		loads = append(loads, state.loads.Load())
	}
	assert.Equal(t, loads[0], loads[1])
}

func TestAServerWithoutSessionsIsAskedOnceForTheStatelessRevision(t *testing.T) {
	var methods []string
	pool, server := serve(t, answering(func(m message) string {
		methods = append(methods, m.Method)
		return `{"protocolVersion":"2025-06-18","capabilities":{"logging":{}}}`
	}))
	server.withPeer(source.Client{Session: "one", LogLevel: "debug", Can: source.ListsRoots})
	for _, server.Key = range []string{"c/ann/", "c/ann/", "c/bob/"} {
		_, err := pool.Call(t.Context(), server, methodCallTool, params{}, true)
		require.NoError(t, err)
	}
	assert.Equal(t, []string{methodInitialize, "server/discover", methodCallTool, methodCallTool, methodInitialize, methodCallTool}, methods)
}

func TestACallWhoseKeyHasChangedIsToldOnce(t *testing.T) {
	for name, c := range map[string]struct {
		key, via string
		told     bool
	}{
		"another route for the same tools":    {"c/k/other.here", "web", true},
		"another address, for any tools":      {"c/k/route.there", "twin", true},
		"other tools with a route of its own": {"c/k/other.here", "twin", false},
		"another connection":                  {"c/l/route.here", "web", false},
	} {
		for _, ended := range []bool{false, true} {
			s := newScript(t, succeed)
			other := newReplica(t, s.pool.KeeperOptions)
			s.Key, s.Owner.Via = "c/k/route.here", "web"
			require.NoError(t, s.call(t.Context()))
			if ended {
				s.age(t, idleTimeout)
				require.NoError(t, other.sweep(t.Context()))
			}
			first := s.Server

			s.Key, s.Owner.Via = c.key, c.via
			for _, method := range []string{"resources/read", methodCallTool} {
				assert.Equal(t, c.told, errors.Is(s.callOn(t.Context(), other, method), errLost), name)
				require.NoError(t, s.callOn(t.Context(), s.pool, method), name)
			}
			s.Server = first
			assert.Equal(t, ended, errors.Is(s.call(t.Context()), errLost), "the first key keeps its session, or its loss")
			require.NoError(t, s.call(t.Context()), name)
		}
	}
}

// answering is a server without sessions. An answer is a result, unless it has a code.
func answering(answer func(message) string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var m message
		if _ = json.NewDecoder(r.Body).Decode(&m); !m.hasID() {
			w.WriteHeader(http.StatusAccepted)
		} else if text := answer(m); strings.HasPrefix(text, `{"code"`) {
			_, _ = io.WriteString(w, `{"id":`+string(m.ID)+`,"error":`+text+`}`)
		} else {
			_, _ = io.WriteString(w, result(m, text))
		}
	}
}
