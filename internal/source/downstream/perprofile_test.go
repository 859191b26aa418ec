package downstream

import (
	"context"
	"encoding/pem"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestWhatIsKeptForAProfileGoesAnHourAfterItsLastUse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		released := make(chan int, 8)
		p := perProfile[int]{release: func(n int) { released <- n }}
		built := 0
		get := func(name, secret string) int {
			n, err := p.get(profileKey{tenant: "acme", name: name}, []string{secret}, func() (int, error) { built++; return built, nil })
			require.NoError(t, err)
			return n
		}
		count := func() int {
			p.mu.Lock()
			defer p.mu.Unlock()
			return len(p.entries)
		}
		pass := func(d time.Duration) { time.Sleep(d); synctest.Wait() }

		deleted, busy := get("deleted", "s"), get("busy", "s")
		pass(59 * time.Minute)
		assert.Equal(t, busy, get("busy", "s"))
		require.Empty(t, released)

		pass(time.Minute)
		require.Len(t, released, 1)
		assert.Equal(t, deleted, <-released)
		assert.Equal(t, 1, count())

		pass(59 * time.Minute)
		require.Len(t, released, 1)
		assert.Equal(t, busy, <-released)
		assert.Zero(t, count())

		old, rotated := get("busy", "s"), get("busy", "rotated")
		p.close()
		require.Len(t, released, 2)
		assert.Equal(t, []int{old, rotated}, []int{<-released, <-released})
		get("late", "s")
		assert.Zero(t, count())
	})
}

func TestAnIdleProfilesConnectionsAreClosed(t *testing.T) {
	closed := make(chan struct{}, 1)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateClosed {
			closed <- struct{}{}
		}
	}
	server.StartTLS()
	defer server.Close()
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	s := NewSender(Options{
		Transport: &http.Transport{}, MaxResponseBytes: 1,
		Secrets: func(context.Context, string, string) (string, error) { return string(ca), nil },
	})
	defer s.Close()
	route := &source.Route{
		Tenant: "acme", Target: &mapping.Target{URL: server.URL},
		Auth: &mapping.AuthProfile{Name: "crm", TLS: mapping.TLS{CA: "ca"}},
	}
	credential, err := s.Credential(t.Context(), route)
	require.NoError(t, err)
	req, err := http.NewRequest(http.MethodGet, server.URL, nil)
	require.NoError(t, err)
	_, err = s.Send(t.Context(), route, req, credential, correlation.IDs{}, plenty{})
	require.NoError(t, err)
	require.Empty(t, closed)

	key := profileKey{tenant: "acme", name: "crm"}
	s.tlsClients.entries[key].used = time.Now().Add(-maxIdle)
	s.tlsClients.expire(key)
	select {
	case <-closed:
	case <-time.After(10 * time.Second):
		t.Fatal("the connection is still open")
	}
}

type plenty struct{}

func (plenty) Reserve(context.Context, int64) error { return nil }
