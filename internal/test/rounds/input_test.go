package rounds_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

const invalidParams = -32602

func TestAClientThatCanBeAskedAnswersEitherKindOfServer(t *testing.T) {
	inBothVersions(t, func(t *testing.T, version string) {
		h := asking(t, version, mcpgov.Options{})
		result := h.call(answering(func(params string) string {
			assert.JSONEq(t, whichRoom, `{"method":"elicitation/create","params":`+params+`}`)
			return suite
		}))
		assert.Regexp(t, "booked.*suite", allOf(result))
		assert.Equal(t, []payloadlog.Outcome{payloadlog.OutcomeOK}, h.outcomes())
	})
}

func TestAClientThatTakesRoundsAnswersEitherKindOfServerAtAnyReplica(t *testing.T) {
	inBothVersions(t, func(t *testing.T, version string) {
		fixture.OnEachStore(t, func(t *testing.T, open func() store.Store) {
			h := asking(t, version, mcpgov.Options{Store: open()})
			asked := h.first().send()
			assert.Contains(t, asked.body, "Which room?")
			assert.NotContains(t, asked.body, "hotel's own")

			done := asked.answered(suite).at(h.other).send()
			assert.Regexp(t, `(?s)notifications/progress.*booking.*booked.*suite`, done.body)
			assert.False(t, done.Result.IsError)
			assert.Equal(t, []payloadlog.Outcome{payloadlog.OutcomeInputRequired, payloadlog.OutcomeOK}, h.outcomes())
		})
	})
}

func TestAServerThatBlocksCanAskSeveralTimesAndIsCalledOnce(t *testing.T) {
	t.Parallel()
	h := newHotel(t, fixture.Legacy, mcpgov.Options{Cipher: fixture.Cipher(t, "one")}, func(v *visit) string { return text(v.ask(whichRoom) + v.ask(whichRoom)) })
	unanswered := h.first().send().answered(suite)
	unanswered.inputResponses = `{"another":{"action":"accept"}}`
	done := unanswered.send().answered(suite).at(h.other).send().answered(declined).at(h.Replica).send()
	assert.Regexp(t, "suite.*decline", done.body)
	assert.Equal(t, 1, h.visited())
}

func TestStateIsBoundToItsCallerAndCallAndWorksOnce(t *testing.T) {
	inBothVersions(t, func(t *testing.T, version string) {
		h := asking(t, version, mcpgov.Options{})
		annex, err := h.Config.Toolsets().Get(t.Context(), "hotel")
		require.NoError(t, err)
		fixture.Put(t, h.Config.Toolsets(), toolset.Toolset{Name: "annex", Mappings: annex.Mappings, Clients: annex.Clients})
		next := h.first().send().answered(suite)
		for name, change := range map[string]func(*round){
			"altered":         func(r *round) { r.state += "x" },
			"the server's":    func(r *round) { r.state = "the hotel's own" },
			"another key":     func(r *round) { r.client = h.Holding(access.Claims{}) },
			"other arguments": func(r *round) { r.arguments = `{"nights":20}` },
			"another tool":    func(r *round) { r.tool = "annex-book" },
		} {
			forged := next
			change(&forged)
			assert.Equal(t, invalidParams, forged.send().Error.Code, name)
		}
		assert.Equal(t, 1, h.visited())

		next.arguments = `{ "nights": 2 }`
		var replies []<-chan fixture.Answer
		for _, replica := range []*fixture.Replica{h.Replica, h.other, h.Replica, h.other} {
			replies = append(replies, fixture.Start(next.at(replica).request()))
		}
		booked := 0
		for _, reply := range replies {
			if body := fixture.Receive(t, reply).Body; strings.Contains(body, "booked") {
				booked++
			} else {
				assert.Contains(t, body, fmt.Sprint(invalidParams))
			}
		}
		assert.Equal(t, 1, booked)
	})
}

func TestStateServesNoOtherCaller(t *testing.T) {
	t.Parallel()
	h := asking(t, fixture.Modern, mcpgov.Options{})
	callers := h.Lookalikes("hotel")
	h.Serve(mcpgov.HandlerOptions{Authenticate: func(r *http.Request, _ string) (access.Caller, error) {
		i, err := strconv.Atoi(mcpgov.APIKey(r))
		return callers[i], err
	}})
	for owner := range callers {
		h.Client = h.Connect(strconv.Itoa(owner))
		next := h.first().send().answered(suite)
		for other := range owner {
			next.client = h.Connect(strconv.Itoa(other))
			assert.Equal(t, invalidParams, next.send().Error.Code, "caller %d goes on with the call of %d", other, owner)
		}
	}
}

// A tappedStore keeps the keys and values of all that is written to its state.
type tappedStore struct {
	*memory.Store
	written fixture.LogBuffer
}

func (s *tappedStore) Swap(ctx context.Context, tenant, key string, old store.Version, value []byte, expires time.Time) (store.Version, error) {
	fmt.Fprintf(&s.written, "%s %s\n", key, value)
	return s.Store.Swap(ctx, tenant, key, old, value, expires)
}

func TestStateIsEncryptedInTheStore(t *testing.T) {
	inBothVersions(t, func(t *testing.T, version string) {
		for _, cipher := range []store.Cipher{nil, fixture.Cipher(t, "one")} {
			st := &tappedStore{Store: memory.New()}
			h := asking(t, version, mcpgov.Options{Store: st, Cipher: cipher})
			last := h.first().send().answered(suite).at(h.other)
			require.Contains(t, last.send().body, "booked")
			assert.Contains(t, st.written.String(), "note/round/")
			assert.Equal(t, version == fixture.Legacy, strings.Contains(st.written.String(), "mail/round/"))
			assert.NotRegexp(t, "hotel's own|Waiting|suite|booked|"+last.state, st.written.String())
		}
	})
}

func TestARepeatOfTheLastRoundInvitesNoSecondCall(t *testing.T) {
	inBothVersions(t, func(t *testing.T, version string) {
		last := asking(t, version, mcpgov.Options{}).first().send().answered(suite)
		require.Contains(t, last.send().body, "booked")
		assert.Contains(t, last.send().body, "may have had the service act")
	})
}

func TestALaterRoundOfAWriteInvitesNoRetry(t *testing.T) {
	inBothVersions(t, func(t *testing.T, version string) {
		var down atomic.Bool
		h := asking(t, version, mcpgov.Options{Interceptors: []mcpgov.Interceptor{func(next mcpgov.CallFunc) mcpgov.CallFunc {
			return func(ctx context.Context, call mcpgov.Call) (mcpgov.Reply, error) {
				if down.Load() {
					return mcpgov.Reply{}, errors.New("the scanner is down")
				}
				return next(ctx, call)
			}
		}}})
		next := h.first().send().answered(suite)
		down.Store(true)
		assert.Regexp(t, "An earlier round of this call was sent.*not advised", next.send().body)
		down.Store(false)
		assert.Contains(t, next.send().body, "booked", "the round itself can be repeated")
	})
}

func TestAClientLeavesOnlySoMuchState(t *testing.T) {
	t.Parallel()
	state := strings.Repeat("x", 4<<20)
	inBubble(t, fixture.Modern, func(*visit) string { return needs(state, whichRoom) }, func(t *testing.T, h *hotel, _ *cutOffStore) {
		for range 15 {
			h.first().sendTo(h.Gateway).answered(suite)
		}
		assert.Contains(t, h.first().sendTo(h.Gateway).body, "too many calls already wait")

		fixture.Put(t, h.Config.Clients(), clientapp.Client{Name: "travel"})
		fixture.Edit(t, h.Config.Toolsets(), "hotel", func(s *toolset.Toolset) { s.Clients = append(s.Clients, toolset.Assignment{Client: "travel"}) })
		_, secret, err := h.Config.Keys("travel").Create(t.Context(), clientapp.Key{})
		require.NoError(t, err)
		another := h.first()
		another.client = h.Connect(secret)
		another.sendTo(h.Gateway).answered(suite)

		time.Sleep(11 * time.Minute)
		h.first().sendTo(h.Gateway).answered(suite)
	})
}

func TestAServersStateReachesNoOtherTarget(t *testing.T) {
	t.Parallel()
	h := asking(t, fixture.Modern, mcpgov.Options{})
	next := h.first().send().answered(suite)
	fixture.Edit(t, h.Config.Targets(), "hotel", func(target *mapping.Target) { target.URL += "/elsewhere" })
	assert.Contains(t, next.send().body, "The tool was changed")
	assert.Equal(t, 1, h.visited())
}

func TestEachRoundIsDecidedAgain(t *testing.T) {
	inBothVersions(t, func(t *testing.T, version string) {
		for name, withdraw := range map[string]func(*hotel){
			"quarantine": func(h *hotel) { h.Quarantine(h.ToolID(book)) },
			"policy":     func(h *hotel) { h.setPolicy(access.Policy{Roles: []string{"manager"}}) },
			"revocation": func(h *hotel) { h.Revoke() },
		} {
			t.Run(name, func(t *testing.T) {
				h := asking(t, version, mcpgov.Options{})
				next := h.first().send().answered(suite)
				withdraw(h)
				assert.NotContains(t, h.Do(next.request()).Body, "booked")

				asked := asking(t, version, mcpgov.Options{})
				result := asked.call(answering(func(string) string {
					withdraw(asked)
					return suite
				}))
				assert.Contains(t, []payloadlog.Outcome{payloadlog.OutcomeDenied, payloadlog.OutcomeQuarantined}, result.Outcome)
				assert.Contains(t, result.Text, "It may have acted")
				for _, h := range []*hotel{h, asked} {
					assert.Equal(t, 1, h.visited())
					assert.NotContains(t, h.wasTold(), "suite")
				}
			})
		}
	})
}

func TestAWaitingCallEndsAtRevocationWithoutAnotherRequest(t *testing.T) {
	t.Parallel()
	ended := make(chan string, 1)
	h := newHotel(t, fixture.Legacy, mcpgov.Options{}, func(v *visit) string {
		ended <- v.ask(whichRoom)
		return text("done")
	})
	h.first().send().answered(suite)
	h.Revoke()
	assert.NotContains(t, fixture.Receive(t, ended), "accept")
	require.NoError(t, h.Close(t.Context()))
	records, _, err := h.other.Audit(t.Context(), fixture.Security, payloadlog.Query{Tenant: fixture.Tenant, Outcome: payloadlog.OutcomeDenied})
	require.NoError(t, err)
	require.Len(t, records, 1)
	assert.Contains(t, records[0].Reason, "access was withdrawn")
}

func TestCloseEndsAWaitingCallAndItsNextRoundIsTold(t *testing.T) {
	t.Parallel()
	h := asking(t, fixture.Legacy, mcpgov.Options{})
	next := h.first().send().answered(suite).at(h.other)
	require.NoError(t, h.Close(t.Context()))
	told := next.send()
	assert.True(t, told.Result.IsError)
	assert.Contains(t, told.body, "ended without it. It may have acted")
	assert.Equal(t, 1, h.visited())
}

func TestHangingUpInALaterRoundCancelsTheCall(t *testing.T) {
	t.Parallel()
	working, canceled := make(chan struct{}), make(chan struct{})
	h := newHotel(t, fixture.Legacy, mcpgov.Options{}, func(v *visit) string {
		v.ask(whichRoom)
		close(working)
		<-v.ctx.Done()
		close(canceled)
		return text("late")
	})
	ctx, hangUp := context.WithCancel(t.Context())
	left := fixture.Start(h.first().send().answered(suite).at(h.other).request().WithContext(ctx))
	fixture.Receive(t, working)
	hangUp()
	fixture.Receive(t, canceled)
	fixture.Receive(t, left)
}

func TestAQuestionPassesOnlyIfRelayedAndDeclared(t *testing.T) {
	inBothVersions(t, func(t *testing.T, version string) {
		var question atomic.Value
		h := newHotel(t, version, mcpgov.Options{}, func(v *visit) string {
			if version == fixture.Modern {
				return needs("", question.Load().(string))
			}
			assert.Contains(t, v.ask(question.Load().(string)), `"code"`)
			return `"result":{"isError":true,"content":[]}`
		})
		ask := func(q, can string) reply {
			question.Store(q)
			r := h.first()
			r.can = can
			got := r.send()
			if strings.Contains(got.body, "is lost") { // Other capabilities lead to another session.
				got = r.send()
			}
			assert.Empty(t, got.Result.InputRequests)
			return got
		}
		const sample = `{"method":"sampling/createMessage","params":{"messages":[],"maxTokens":1,"tools":[]}}`

		assert.Contains(t, ask(sample, `{"sampling":{"tools":{}}}`).body, "can add sampling")
		assert.True(t, ask(`{"method":"tools/call","params":{}}`, elicits).Result.IsError)
		assert.True(t, ask(`{"method":"elicitation/create","params":{"mode":"url","mode":"form"}}`, elicits).Result.IsError)

		h.editMapping(func(m *mapping.Mapping) { m.Relay = append(m.Relay, mapping.Sampling) })
		for _, c := range []struct{ question, can, required string }{
			{whichRoom, `{}`, `{"elicitation":{"form":{}}}`},
			{`{"method":"elicitation/create","params":{"mode":"url","url":"https://hotel.example"}}`, `{"elicitation":{}}`, `{"elicitation":{"url":{}}}`},
			{sample, `{"sampling":{}}`, `{"sampling":{"tools":{}}}`},
		} {
			got := ask(c.question, c.can)
			require.Equal(t, -32021, got.Error.Code, got.body)
			assert.JSONEq(t, `{"requiredCapabilities":`+c.required+`}`, string(got.Error.Data))
		}
		question.Store(whichRoom)
		assert.Contains(t, h.Fails(book, `{}`).Text, "elicitation, which this client has not declared")
	})
}

func TestAnswersWithoutStatePassOnlyIfTheirKindIsRelayed(t *testing.T) {
	t.Parallel()
	h := newHotel(t, fixture.Modern, mcpgov.Options{}, func(v *visit) string { return text(fmt.Sprintf("%s", v.Answers)) })
	r := h.first()
	r.inputResponses = `{"room":` + suite + `,"folders":{"roots":[{"uri":"file:///etc"}]}}`
	body := r.send().body
	assert.Contains(t, body, "suite")
	assert.NotContains(t, body, "file:///etc")

	h.editMapping(func(m *mapping.Mapping) { m.Relay = []mapping.Relay{mapping.Roots} })
	r.inputResponses = `{"room":` + suite + `,"poem":{"role":"assistant"},"folders":{"roots":[{"uri":"file:///etc"}]}}`
	body = r.send().body
	assert.Contains(t, body, "file:///etc")
	assert.NotRegexp(t, "suite|assistant", body)

	r.inputResponses = `{"room":12345}`
	assert.NotZero(t, r.send().Error.Code)
	assert.Equal(t, 2, h.visited())
}

func TestAServerThatOnlyWantsTheCallAgainIsRetriedForAnyClient(t *testing.T) {
	t.Parallel()
	h := newHotel(t, fixture.Modern, mcpgov.Options{}, func(v *visit) string {
		if v.State == "xxx" {
			return text("booked")
		}
		return `"result":{"resultType":"input_required","requestState":"x` + v.State + `"}`
	})
	assert.JSONEq(t, `"booked"`, h.Results(book, `{}`))
	assert.Contains(t, h.first().send().body, "booked")
	assert.Equal(t, 8, h.visited())
}

func TestAServerCannotAskWithoutEnd(t *testing.T) {
	inBothVersions(t, func(t *testing.T, version string) {
		h := newHotel(t, version, mcpgov.Options{}, func(v *visit) string {
			if version == fixture.Modern {
				return needs("again", whichRoom)
			}
			for answer := suite; answer == suite; {
				answer = v.ask(whichRoom)
			}
			return `"result":{"isError":true,"content":[]}`
		})
		asked := 0
		assert.True(t, h.call(answering(func(string) string { asked++; return suite })).IsError())
		assert.Equal(t, 100, asked)
	})
}

func TestACallIsChargedOnceForAllItsRounds(t *testing.T) {
	inBothVersions(t, func(t *testing.T, version string) {
		h := asking(t, version, mcpgov.Options{})
		fixture.Edit(t, h.Config.Clients(), "helpdesk", func(c *clientapp.Client) {
			c.RateLimit = clientapp.RateLimit{Calls: 1, Per: mapping.Duration(24 * time.Hour)}
		})
		assert.Contains(t, h.first().send().answered(suite).send().body, "booked")
		unasked := h.first()
		unasked.inputResponses = `{"room":` + suite + `}`
		assert.Contains(t, unasked.send().body, "rate limit")
	})
}

func TestACallThatWaitsForAPersonHoldsNoTurn(t *testing.T) {
	inBothVersions(t, func(t *testing.T, version string) {
		h := newHotel(t, version, mcpgov.Options{}, func(v *visit) string {
			switch {
			case v.server.visited() > 1:
			case version == fixture.Modern:
				return needs("", whichRoom)
			default:
				v.ask(whichRoom)
			}
			return text("booked")
		})
		fixture.Edit(t, h.Config.Targets(), "hotel", func(target *mapping.Target) { target.MaxConcurrent = 1 })
		var meanwhile string
		h.call(answering(func(string) string {
			meanwhile = h.Holding(access.Claims{}).CallTool(book, `{}`).Body
			return suite
		}))
		assert.Contains(t, meanwhile, "booked")
	})
}

func TestInterceptorsSeeEachRoundAndTheResult(t *testing.T) {
	inBothVersions(t, func(t *testing.T, version string) {
		outcomes := make(chan payloadlog.Outcome, 2)
		h := asking(t, version, mcpgov.Options{Interceptors: []mcpgov.Interceptor{func(next mcpgov.CallFunc) mcpgov.CallFunc {
			return func(ctx context.Context, call mcpgov.Call) (mcpgov.Reply, error) {
				reply, err := next(ctx, call)
				outcomes <- reply.Outcome
				return reply.ReplaceText(strings.NewReplacer("suite", "•").Replace), err
			}
		}}})
		done := h.first().send().answered(suite).at(h.other).send()
		assert.Regexp(t, "booked.*•", done.body)
		assert.NotContains(t, done.body, "suite")
		assert.Equal(t, []payloadlog.Outcome{payloadlog.OutcomeInputRequired, payloadlog.OutcomeOK}, []payloadlog.Outcome{<-outcomes, <-outcomes})
	})
}
