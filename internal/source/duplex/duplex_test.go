package duplex

import (
	"bufio"
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/serve/throttle"
	"github.com/mcpgov/mcpgov/internal/source"
)

const (
	logLine  = `{"method":"notifications/message","params":{"data":"private"}}`
	question = `{"id":"q","method":"elicitation/create"}`
	updated  = `{"method":"notifications/resources/updated","params":{"uri":"a:1"}}`
)

func TestAnswersAndProgressFindTheirRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newParty(t, newHub(t, nil), "desk", "ann").started()
		first, second := p.request(1, "tools/call", `{"_meta":{"progressToken":"a"}}`), p.request(2, "tools/call", "{\n}")
		assert.Equal(t, `{"id":2,"method":"tools/call","params":{}}`, p.script.heard()[1], "a message is one line")

		const progress = `{"method":"notifications/progress","params":{"progressToken":"a"}}`
		for _, line := range []string{`not JSON`, `{"id":3,"result":{}}`, logLine, progress, `[{"id":2,"result":9007199254740993},{"id":1,"result":1}]`} {
			p.script.say("%s", line)
		}
		assert.Equal(t, []string{progress, `{"id":1,"result":1}`}, first.all())
		assert.Equal(t, []string{`{"id":2,"result":9007199254740993}`}, second.all())
	})
}

func TestAServersOwnMessagesGoToACallOrElseAListener(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newParty(t, newHub(t, nil), "desk", "ann").started()
		const roots = `{"id":"r","method":"roots/list"}`
		for _, line := range []string{roots, question, `{"id":"p","method":"ping"}`} {
			p.script.say("%s", line)
		}
		assert.Equal(t, []string{string(refusal([]byte(`"q"`))), string(emptyResult([]byte(`"p"`)))}, p.script.heard())

		listener, call := p.do(http.MethodGet, ""), p.call(1)
		for _, line := range []string{logLine, question, updated, `{"id":1,"result":{}}`, logLine} {
			p.script.say("%s", line)
		}
		assert.Equal(t, []string{roots, logLine, question, `{"id":1,"result":{}}`}, call.all())
		assert.Equal(t, []string{updated, logLine}, []string{listener.next(), listener.next()})

		assert.Equal(t, http.StatusAccepted, p.do(http.MethodPost, `{"id":"q","result":{}}`).status)
		assert.Contains(t, p.script.heard(), `{"id":"q","result":{}}`)
	})
}

func TestACallerThatLeavesCancelsItsRequestOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newParty(t, newHub(t, nil), "desk", "ann").started()
		require.NoError(t, p.call(7).body.Close())
		p.do(http.MethodPost, string(cancellation([]byte("7"))))
		assert.Equal(t, []string{string(cancellation([]byte("7")))}, p.script.heard()[1:])
	})
}

func TestASlowReaderHoldsUpNobodyAndStillGetsItsAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newParty(t, newHub(t, nil), "desk", "ann").started()
		slow := p.call(1)
		for range 10 {
			p.script.say(`{"method":"notifications/message","params":{"data":%q}}`, strings.Repeat("a", maxQueuedBytes/4))
		}
		p.script.say(`{"id":1,"result":{}}`)
		synctest.Wait()
		assert.Equal(t, []string{`{"id":1,"result":{}}`}, slow.all()[4:])
	})
}

func TestALargeAnswerIsReadOnlyOnceTheBudgetHasRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const size = 500 << 10
		budget := throttle.NewMemory(size)
		held := func() int64 {
			synctest.Wait()
			bytes, _ := budget.Usage()
			return bytes
		}
		p := newParty(t, newHubWith(t, 4, nil, budget), "desk", "ann").started()
		var calls []*answer
		for id := range 10 {
			calls = append(calls, p.call(id))
			p.script.say(`{"id":%d,"result":%q}`, id, strings.Repeat("a", size))
		}
		for _, call := range calls {
			assert.InDelta(t, messageCopies*size, held(), size, "one is outside the budget, and the rest wait")
			assert.Len(t, call.all(), 1)
			require.NoError(t, call.body.Close())
		}
		assert.Zero(t, held())
	})
}

func TestSessionsThatShareAStreamGetNothingOfEachOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHub(t, nil)
		ann, bob := newParty(t, h, "desk", "ann"), newParty(t, h, "shop", "bob")
		ann.Shared, bob.Shared = true, true
		server := ann.started().script
		assert.Empty(t, bob.started().script.handshake, "no second stream")
		assert.Contains(t, server.handshake, `"capabilities":{}`)

		const params = `{"_meta":{"progressToken":1}}`
		anns, bobs := ann.request(1, "tools/call", params), bob.request(1, "tools/call", params)
		annListens, bobListens := ann.do(http.MethodGet, ""), bob.do(http.MethodGet, "")
		bob.request(2, "resources/subscribe", `{"uri":"a:1"}`)
		ann.request(2, "resources/unsubscribe", `{"uri":"a:1"}`)
		ann.request(3, "logging/setLevel", `{"level":"debug"}`)
		ann.do(http.MethodPost, string(cancellation([]byte("3"))))
		assert.Equal(t, []string{
			`{"id":2,"method":"tools/call","params":{"_meta":{"progressToken":2}}}`,
			`{"id":3,"method":"tools/call","params":{"_meta":{"progressToken":3}}}`,
			`{"id":4,"method":"resources/subscribe","params":{"uri":"a:1"}}`,
		}, server.heard())

		for _, line := range []string{
			`{"method":"notifications/progress","params":{"progressToken":3}}`, `{"id":3,"result":"bob's"}`, logLine, question, updated, `{"id":2,"result":"ann's"}`,
		} {
			server.say("%s", line)
		}
		assert.Equal(t, []string{`{"id":1,"result":"ann's"}`}, anns.all())
		assert.Equal(t, []string{`{"method":"notifications/progress","params":{"progressToken":1}}`, `{"id":1,"result":"bob's"}`}, bobs.all())
		assert.Equal(t, updated, bobListens.next())
		assert.Equal(t, []string{string(refusal([]byte(`"q"`)))}, server.heard())

		ann.do(http.MethodDelete, "")
		assert.Empty(t, annListens.all())
		assert.False(t, server.ended())
	})
}

func TestAServerWithoutAHandshakeGetsASessionToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newParty(t, newHub(t, nil), "desk", "ann")
		assert.Equal(t, http.StatusBadRequest, p.call(1).status)
		p.script.stateless = true
		assert.JSONEq(t, `{"id":"hello","result":{"protocolVersion":"2026-07-28","instructions":"Hello."}}`, p.started().greeting)

		listen := p.request(5, methodListen, `{}`)
		const update = `{"method":"notifications/resources/updated","params":{"_meta":{"` + subscriptionID + `":5}}}`
		p.script.say("%s", update)
		assert.Equal(t, update, listen.next())
	})
}

func TestASessionWhoseStreamHasEndedIsNotFound(t *testing.T) {
	for name, end := range map[string]func(*party){
		"deleted": func(p *party) { p.do(http.MethodDelete, "") },
		"idle":    func(p *party) { time.Sleep(p.Idle) },
		"crashed": func(p *party) { p.script.Close() },
		"closed":  func(p *party) { p.hub.Close(context.Background()) },
		"rotated": func(p *party) { p.Identity = "files, with a new secret"; p.call(2) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := newParty(t, newHub(t, nil), "desk", "ann").started().used()
				time.Sleep(p.Idle - time.Second)
				require.False(t, p.script.ended())
				end(p)
				assert.True(t, p.script.ended())
				assert.Equal(t, http.StatusNotFound, p.call(3).status)
			})
		})
	}
}

func TestAnotherTenantCannotUseASession(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newParty(t, newHub(t, nil), "desk", "ann").started()
		p.Tenant = "other"
		assert.Equal(t, http.StatusNotFound, p.do(http.MethodDelete, "").status)
		assert.False(t, p.script.ended())
	})
}

func TestACallUnderWayOutlastsIdlenessAndANewSecret(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newParty(t, newHub(t, nil), "desk", "ann").started()
		running := p.call(1)
		time.Sleep(3 * p.Idle)
		p.Identity = "files, with a new secret"
		assert.Equal(t, http.StatusNotFound, p.call(2).status)
		assert.False(t, p.script.ended())

		p.script.say(`{"id":1,"result":{}}`)
		assert.Len(t, running.all(), 1)
		assert.True(t, p.script.ended())
	})
}

func TestAHandshakeThatIsGivenUpLeavesNoStream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newParty(t, newHub(t, nil), "desk", "ann")
		p.script.mute = true
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := p.hub.connect(ctx, p.Server, message{raw: []byte(`{}`), ID: []byte("1")})
		require.ErrorIs(t, err, context.DeadlineExceeded)
		assert.True(t, p.script.ended())
	})
}

func TestAtTheLimitWhoeverHasMostMakesWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHub(t, nil)
		start := func(client, caller string) *party { return newParty(t, h, client, caller).started().used() }
		shop, ann, bob, bobAgain := start("shop", "cy"), start("desk", "ann"), start("desk", "bob"), start("desk", "bob")

		dee := start("desk", "dee")
		assert.Equal(t, []bool{false, false, true, false}, []bool{shop.script.ended(), ann.script.ended(), bob.script.ended(), bobAgain.script.ended()})

		ann.call(2)
		start("till", "eve")
		assert.Equal(t, []bool{false, false, true}, []bool{shop.script.ended(), ann.script.ended(), bobAgain.script.ended()})

		dee.call(2)
		refused, _ := errors.AsType[*source.Error](newParty(t, h, "desk", "fay").initialize())
		require.NotNil(t, refused, "its own are busy, and the other clients have fewer")
		assert.True(t, refused.Retryable && refused.Unsent)
	})
}

func TestOneClientCannotHaveEveryStream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHub(t, nil)
		for range 3 {
			newParty(t, h, "desk", "ann").started().call(1)
		}
		require.Error(t, newParty(t, h, "desk", "bob").initialize())
		require.NoError(t, newParty(t, h, "shop", "cy").initialize())
	})
}

func TestAServerThatKeepsCrashingIsStartedLessAndLessOften(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHub(t, nil)
		p := newParty(t, h, "desk", "ann")
		var pauses []time.Duration
		last := time.Now()
		p.Open = func() (Stream, error) {
			pauses, last = append(pauses, time.Since(last)/time.Millisecond), time.Now()
			return nil, errors.New("no such file")
		}
		for range 6 {
			require.ErrorContains(t, p.initialize(), "could not be started")
		}
		require.ErrorContains(t, p.initialize(), "keeps crashing")
		assert.Equal(t, []time.Duration{0, 0, 200, 400, 800, 1600}, pauses)
		require.NoError(t, newParty(t, h, "desk", "bob").initialize(), "another caller is not held up")

		time.Sleep(lastPause)
		require.NoError(t, newParty(t, h, "desk", "ann").initialize())
	})
}

func TestALineThatIsTooLongFailsOnlyTheRequestThatItAnswers(t *testing.T) {
	big := strings.Repeat("a", 10_000)
	for line, want := range map[string]string{
		`{"jsonrpc":"2.0","id":7,"result":"` + big + `"}`:                       "7",
		`data: {"result":{"a":"` + big + `","id":1},"jsonrpc":"2.0","id":"x"} `: `"x"`,
		`{"error":"` + big + `", "id": 7, "jsonrpc": "2.0"}`:                    "7",
		`{"result":{"a":"` + big + `","id":1}}`:                                 "",
		`{"id":7,"method":"sampling/createMessage","params":"` + big + `"}`:     "",
	} {
		lines := bufio.NewReader(strings.NewReader(line + "\r\nnext\r\n"))
		_, err := ReadLine(lines, 1000, Unbudgeted)
		tooLarge, _ := errors.AsType[*TooLargeError](err)
		require.NotNil(t, tooLarge)
		assert.Equal(t, want, string(tooLarge.answers), line[:30])
		next, err := ReadLine(lines, 1000, Unbudgeted)
		require.NoError(t, err)
		assert.Equal(t, "next", string(next))
	}
}
