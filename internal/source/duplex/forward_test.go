package duplex

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/serve/mailbox"
	"github.com/mcpgov/mcpgov/store/memory"
)

// A cutOff is a mailbox whose replica can be cut off from the store, as by its death.
type cutOff struct {
	Mailbox
	cut context.Context
}

func (c cutOff) Post(ctx context.Context, tenant, key string, value []byte, expires time.Time) error {
	if c.cut.Err() != nil {
		return c.cut.Err()
	}
	return c.Mailbox.Post(ctx, tenant, key, value, expires)
}

func (c cutOff) Take(ctx context.Context, tenant, key string) ([]byte, error) {
	if c.cut.Err() != nil {
		return nil, c.cut.Err()
	}
	return c.Mailbox.Take(ctx, tenant, key)
}

// twoReplicas returns one session where its stream is, and at another replica, and what cuts each off.
func twoReplicas(t *testing.T) (near, far *party, cutNear, cutFar func()) {
	state := memory.New()
	replica := func() (*Hub, func()) {
		ctx, cut := context.WithCancel(context.Background())
		return newHub(t, cutOff{mailbox.New(state, nil), ctx}), cut
	}
	a, cutNear := replica()
	b, cutFar := replica()
	near = newParty(t, a, "desk", "ann").started()
	return near, near.at(b), cutNear, cutFar
}

func TestAnotherReplicaReachesTheStream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far, _, _ := twoReplicas(t)
		time.Sleep(3 * noteLifetime)
		call := far.call(1)
		near.script.say(question)
		assert.Equal(t, question, call.next())
		far.do(http.MethodPost, `{"id":"q","result":{}}`)
		assert.Equal(t, []string{`{"id":1,"method":"tools/call","params":{}}`, `{"id":"q","result":{}}`}, near.script.heard())

		time.AfterFunc(10*lease, func() { near.script.say(`{"id":1,"result":"<9007199254740993>"}`) })
		assert.Equal(t, []string{`{"id":1,"result":"<9007199254740993>"}`}, call.all())

		tooLarge := far.call(2)
		near.script.say(`{"id":2,"result":%q}`, strings.Repeat("a", 1<<20))
		_, err := tooLarge.body.Read(make([]byte, 1))
		assert.Equal(t, &http.MaxBytesError{Limit: 1 << 20}, err)

		far.do(http.MethodDelete, "")
		assert.True(t, near.script.ended())
		began := time.Now()
		assert.Equal(t, http.StatusNotFound, far.call(3).status)
		assert.Zero(t, time.Since(began))
	})
}

func TestManyForwardedCallsAreEachSentOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far, _, _ := twoReplicas(t)
		const n = 50
		var calls sync.WaitGroup
		for id := range n {
			calls.Go(func() { assert.Equal(t, []string{fmt.Sprintf(`{"id":%d,"result":{}}`, id)}, far.call(id).all()) })
		}
		for range n {
			m, err := parse([]byte(<-near.script.in))
			require.NoError(t, err)
			near.script.say(`{"id":%s,"result":{}}`, m.ID)
		}
		calls.Wait()
		assert.Empty(t, near.script.heard())
	})
}

func TestAForwardedCallIsCancelledWhenItsCallerOrItsReplicaGoes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far, _, cutFar := twoReplicas(t)
		require.NoError(t, far.call(1).body.Close())
		time.Sleep(2 * time.Second)
		assert.Equal(t, []string{string(cancellation([]byte("1")))}, near.script.heard()[1:])

		far.call(2)
		cutFar()
		time.Sleep(lease + time.Second)
		assert.Equal(t, []string{string(cancellation([]byte("2")))}, near.script.heard()[1:])
	})
}

func TestAStreamIsLostWithItsReplica(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far, cutNear, _ := twoReplicas(t)
		running := far.call(1)
		near.script.heard()
		cutNear()
		assert.Equal(t, http.StatusNotFound, far.call(2).status)
		assert.Contains(t, running.next(), "has stopped answering")
		assert.NotContains(t, strings.Join(near.script.heard(), ""), "tools/call")
	})
}

func TestAClosingReplicaFinishesTheCallsOfOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far, _, _ := twoReplicas(t)
		running := far.call(1)
		go near.hub.Close(t.Context())
		assert.False(t, near.script.ended())
		assert.Equal(t, http.StatusNotFound, far.call(2).status)

		near.script.say(`{"id":1,"result":{}}`)
		assert.Len(t, running.all(), 1)
		assert.True(t, near.script.ended())
	})
}
