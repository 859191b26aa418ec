package interceptors_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestABlockedResultIsRecordedAsSentAndAsWhatTheCallerGot(t *testing.T) {
	t.Parallel()
	f := intercepted(t, after(func(r *mcpgov.Reply) { *r = mcpgov.Block("It holds a card number.") }))
	f.CRM.Reply(http.StatusCreated, `{"card":"`+card+`"}`)
	failure := f.Fails("support-create", newCustomer)
	assert.Equal(t, "It holds a card number.", failure.Message)
	assert.Contains(t, failure.Text, "The service has acted on the call")
	assert.False(t, failure.Retryable)

	records := f.Records()
	require.Len(t, records, 1)
	assert.Equal(t, payloadlog.OutcomeBlocked, records[0].Outcome)
	assert.Equal(t, new(true), records[0].Sent)
	assert.Equal(t, http.StatusCreated, records[0].Status)
	assert.Equal(t, failure.Text, records[0].Response.Text)
	assert.NotContains(t, fixture.Encoded(t, records), card)
}

func TestReplaceTextReachesAllThatAModelOrARecordWouldHold(t *testing.T) {
	t.Parallel()
	f := intercepted(t, maskCard)
	for _, c := range []struct {
		status                int
		body, mediaType, want string
	}{
		{200, `{"a":["x ` + card + `"],"n":1.10,"big":9007199254740993}`, "application/json", `{"a":["x ****"],"n":1.10,"big":9007199254740993}`},
		{200, `{"` + card + `":` + card + `,"escaped":"\u0034` + card[1:] + `"}`, "application/json", `{"****":"****","escaped":"****"}`},
		{200, `[{"` + card + `":1,"x` + card + `":2},{"` + card + `":3}]`, "application/json", `[{"****":1,"x****":2},{"****":3}]`},
		{200, `paid with ` + card, "text/plain", `"results":"paid with ****"`},
		{402, `{"message":"` + card + ` is declined"}`, "application/json", `**** is declined`},
	} {
		f.CRM.Reply(c.status, c.body, "Content-Type", c.mediaType)
		body, record := f.CallTool("support-get", aCustomer).Body, f.LastRecord()
		assert.Contains(t, body, c.want)
		assert.Contains(t, record.Response.Text, c.want)
		assert.Contains(t, record.Reason, "an interceptor")
		assert.Equal(t, c.status == 200, record.Outcome == payloadlog.OutcomeOK)
		assert.NotContains(t, body+fixture.Encoded(t, record), card[1:])
	}

	f.CRM.Reply(200, "\xe3\x5d\x75\xd7\x5d\x75\xd7\x5d\x75\xd7\x5d\x75", "Content-Type", "image/png")
	assert.Contains(t, f.CallTool("support-get", aCustomer).Body, `"data":"`+card+`"`, "bytes are no text")
}

func TestAnUpstreamsContentCannotRepeatWhatWasReplaced(t *testing.T) {
	t.Parallel()
	image := mcp.NewImageContent("AAAA", "image/png")
	structured := mcp.NewToolResultStructured(json.RawMessage(`{"author":"`+card+`"}`), "By "+card)
	structured.Content = append(structured.Content, image, mcp.NewEmbeddedResource(mcp.TextResourceContents{URI: "file:///a", Text: card}))
	plain := &mcp.CallToolResult{Content: []mcp.Content{mcp.NewTextContent("By " + card), image}}
	onlyResults := after(func(r *mcpgov.Reply) { r.Results = bytes.ReplaceAll(r.Results, []byte(card), []byte("****")) })
	for name, c := range map[string]struct {
		result *mcp.CallToolResult
		step   step
	}{
		"all text":          {structured, maskCard},
		"all plain text":    {plain, maskCard},
		"the results alone": {structured, onlyResults},
		"plain results":     {plain, onlyResults},
		"the content alone": {plain, after(func(r *mcpgov.Reply) { r.Content[0] = json.RawMessage(`{"type":"text","text":"By ****"}`) })},
		"content that was the results": {
			mcp.NewToolResultStructured(json.RawMessage(`{"by":"`+card+`"}`), `{"by": "`+card+`"}`),
			after(func(r *mcpgov.Reply) {
				r.Content = []json.RawMessage{bytes.ReplaceAll(r.Content[0], []byte(card), []byte("****")), json.RawMessage(fixture.Encoded(t, image))}
			}),
		},
		"content that is only encoded anew": {structured, func(ctx context.Context, call mcpgov.Call, next mcpgov.CallFunc) (mcpgov.Reply, error) {
			reply, err := onlyResults(ctx, call, next)
			reply.Content[0] = json.RawMessage(`{ "text": "By ` + card + `", "type": "t\u0065xt" }`)
			return reply, err
		}},
	} {
		w := fixture.NewWikiWith(t, options(c.step))
		w.Answer(c.result)
		answer := w.CallTool("wiki-find", `{}`)
		assert.NotContains(t, answer.Body, card, name)
		if name == "all plain text" || name == "the content alone" { // The server's own text and image pass, and it gave no structure.
			assert.Nil(t, answer.Result.StructuredContent, name)
		} else {
			assert.Contains(t, string(answer.Result.StructuredContent), "****", name)
		}
		assert.Contains(t, answer.Result.Content[0].Text, "****", name)
		assert.Contains(t, answer.Body, `"data":"AAAA"`, name)
	}
}

func TestAnInterceptorCanAnswerInPlaceOfACallOrOfItsFailure(t *testing.T) {
	t.Parallel()
	cached := mcpgov.Reply{Outcome: payloadlog.OutcomeOK, Results: json.RawMessage("{\n\"cached\": 1.10\n}")}
	for sent, s := range map[bool]step{false: answering(cached), true: after(func(r *mcpgov.Reply) { *r = cached })} {
		f := intercepted(t, s)
		f.CRM.Reply(http.StatusBadGateway, `{}`)
		success := f.Succeeds("support-get", aCustomer)
		assert.Equal(t, `{"cached":1.10}`, string(success.Results))
		assert.Equal(t, "gateway", success.Provenance["source"])
		record := f.LastRecord()
		assert.Equal(t, &sent, record.Sent)
		assert.Contains(t, record.Reason, "an interceptor gave a result")
	}
}

func TestAFaultOfAnInterceptorBlocksTheCallAndTellsOnlyOperators(t *testing.T) {
	t.Parallel()
	returning := func(reply mcpgov.Reply) func() (mcpgov.Reply, error) {
		return func() (mcpgov.Reply, error) { return reply, nil }
	}
	for want, fault := range map[string]func() (mcpgov.Reply, error){
		"scanner is down": func() (mcpgov.Reply, error) {
			return mcpgov.Reply{Outcome: payloadlog.OutcomeOK}, errors.New("scanner is down")
		},
		"panic: bad index": func() (mcpgov.Reply, error) { panic("bad index") },
		"goroutine exited": func() (mcpgov.Reply, error) { runtime.Goexit(); return mcpgov.Reply{}, nil },
		"has the outcome":  returning(mcpgov.Reply{}),
		"are not JSON":     returning(mcpgov.Reply{Outcome: payloadlog.OutcomeOK, Results: json.RawMessage(`1,"x":2`)}),
		"without text":     returning(mcpgov.Reply{Outcome: payloadlog.OutcomeOK, Content: []json.RawMessage{json.RawMessage(`{"type":"text"}`)}}),
		"with a type":      returning(mcpgov.Reply{Outcome: payloadlog.OutcomeOK, Content: []json.RawMessage{json.RawMessage(`{}`)}}),
	} {
		for _, sent := range []bool{false, true} {
			f := intercepted(t, func(ctx context.Context, call mcpgov.Call, next mcpgov.CallFunc) (mcpgov.Reply, error) {
				if sent {
					_, _ = next(ctx, call)
				}
				return fault()
			})
			f.CRM.Reply(http.StatusOK, `{"card":"`+card+`"}`)
			failure, record := f.Fails("support-create", newCustomer), f.LastRecord()
			assert.NotContains(t, failure.Text, want)
			assert.Equal(t, !sent, failure.Retryable, want)
			assert.Equal(t, payloadlog.OutcomeBlocked, record.Outcome, want)
			assert.Equal(t, &sent, record.Sent, want)
			assert.Equal(t, sent, len(f.CRM.Received()) == 1, want)
			assert.Contains(t, record.Reason, want)
			assert.Contains(t, f.Log.String(), want)
			assert.NotContains(t, failure.Text+fixture.Encoded(t, record), card)
		}
	}
}

func TestInterceptorsHaveTheirTimeoutOnEachSideOfACallAndNoneDuringIt(t *testing.T) {
	t.Parallel()
	const limit, slow = 5 * time.Second, 20 * time.Second
	for _, c := range []struct {
		before, after, took time.Duration
		want                payloadlog.Outcome
		sent                int32
	}{
		{limit - 1, limit - 1, slow + 2*limit - 2, payloadlog.OutcomeOK, 1},
		{time.Minute, 0, limit, payloadlog.OutcomeBlocked, 0},
		{0, time.Minute, slow + limit, payloadlog.OutcomeBlocked, 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			opts := options(func(ctx context.Context, call mcpgov.Call, next mcpgov.CallFunc) (mcpgov.Reply, error) {
				time.Sleep(c.before) // It heeds no context, and goes on when the gateway has given up.
				defer time.Sleep(c.after)
				return next(ctx, call)
			})
			var sent atomic.Int32
			opts.Transport = fixture.RoundTripper(func(*http.Request) (*http.Response, error) {
				sent.Add(1)
				time.Sleep(slow)
				return &http.Response{StatusCode: http.StatusNoContent, Body: http.NoBody}, nil
			})
			b, began := fixture.NewBare(t, opts), time.Now()
			result := b.CallAs("helpdesk", "support-list")
			assert.Equal(t, c.want, result.Outcome)
			assert.Equal(t, c.took, time.Since(began))
			assert.Equal(t, c.want == payloadlog.OutcomeBlocked, strings.Contains(b.Reason(result), "took longer than 5s"))
			time.Sleep(time.Hour)
			assert.Equal(t, c.sent, sent.Load())
		})
	}
}

func TestAnInterceptorThatStudiesAResultHoldsNoTurnAtTheTarget(t *testing.T) {
	t.Parallel()
	var f *fixture.Fixture
	var nested atomic.Bool
	f = intercepted(t, after(func(*mcpgov.Reply) {
		if !nested.Swap(true) {
			assert.False(t, f.CallTool("support-list", `{}`).Result.IsError)
		}
	}))
	fixture.Edit(t, f.Config.Targets(), "crm", func(target *mapping.Target) { target.MaxConcurrent = 1 })
	f.Succeeds("support-get", aCustomer)
	assert.Len(t, f.CRM.Received(), 2)
}

func TestANilInterceptorOrANegativeTimeoutIsRefused(t *testing.T) {
	t.Parallel()
	_, err := mcpgov.New(mcpgov.Options{Store: memory.New(), Interceptors: []mcpgov.Interceptor{nil}, InterceptorTimeout: -1})
	assert.ErrorContains(t, err, "Interceptors[0]")
	assert.ErrorContains(t, err, "InterceptorTimeout")
}

func TestASecretStaysOutOfTheRecordWhenAnInterceptorRemovesTheFieldThatShowedIt(t *testing.T) {
	t.Parallel()
	const token = "plain-old-token-words"
	for _, s := range []step{
		after(func(r *mcpgov.Reply) { r.Results = json.RawMessage(`{"link":"see ` + token + `"}`) }),
		after(func(r *mcpgov.Reply) { *r = mcpgov.Block("Found " + token) }),
		after(func(*mcpgov.Reply) { panic(token) }),
	} {
		f := intercepted(t, s)
		f.CRM.Reply(http.StatusOK, `{"access_token":"`+token+`","link":"see `+token+`"}`)
		f.CallTool("support-get", aCustomer)
		assert.NotContains(t, fixture.Encoded(t, f.Records())+f.Log.String(), token)
	}
}

func TestAModelGetsAnInterceptorsMessageAsItWasWritten(t *testing.T) {
	t.Parallel()
	const message = "Needs authorization: ask a team lead."
	assert.Equal(t, message, intercepted(t, answering(mcpgov.Block(message))).Fails("support-get", aCustomer).Message)
}

func TestAFailedWriteThatIsRewordedOrBlockedStillWarnsAndKeepsItsReason(t *testing.T) {
	t.Parallel()
	for want, change := range map[string]func(*mcpgov.Reply){
		"It failed.":               func(r *mcpgov.Reply) { r.Message = "It failed." },
		"The service answered 500": func(r *mcpgov.Reply) { r.Message, r.Detail = "", "masked" },
		"No.":                      func(r *mcpgov.Reply) { *r = mcpgov.Block("No.") },
	} {
		f := intercepted(t, after(change))
		f.CRM.Reply(http.StatusInternalServerError, `{}`)
		text := f.Fails("support-create", newCustomer).Text
		assert.True(t, strings.HasPrefix(text, want), text)
		assert.Contains(t, text, "may have acted", want)
		assert.Contains(t, f.LastRecord().Reason, "the service answered 500", want)
	}
}

func TestAnOuterInterceptorIsToldThatACallWasSentWhateverAnInnerOneReturns(t *testing.T) {
	t.Parallel()
	sent := make(chan bool, 1)
	f := intercepted(t, after(func(r *mcpgov.Reply) { sent <- r.Sent }), after(func(r *mcpgov.Reply) { *r = mcpgov.Block("No.") }))
	f.Fails("support-get", aCustomer)
	assert.True(t, <-sent)
}

func TestTheRecordHoldsAnUpstreamsTextAsAnInterceptorLeftIt(t *testing.T) {
	t.Parallel()
	w := fixture.NewWikiWith(t, options(maskCard))
	fixture.Edit(t, w.Config.Toolsets(), "wiki", func(s *toolset.Toolset) { s.PayloadLog.Enabled = true })
	w.Answer(mcp.NewToolResultStructured(json.RawMessage(`{"id":3}`), "By "+card))
	assert.Equal(t, `{"id":3}`, w.Results("wiki-find", `{}`))
	assert.Contains(t, w.LastRecord().Response.Text, "By ****")
	assert.True(t, json.Valid([]byte(w.LastRecord().Response.Text)))
}

func TestNamesThatAreMaskedAlikeStayApart(t *testing.T) {
	t.Parallel()
	reply := mcpgov.Reply{Results: json.RawMessage(`[{"a":1,"b":2},{"b":3}]`)}.ReplaceText(strings.NewReplacer("a", "*", "b", "*").Replace)
	assert.Equal(t, `[{"*":1,"* (2)":2},{"* (2)":3}]`, string(reply.Results))
}

func TestARetryIsAdvisedWhenAReadOnlyFunctionsResultCouldNotBeChecked(t *testing.T) {
	t.Parallel()
	f := intercepted(t, after(func(r *mcpgov.Reply) { *r = mcpgov.Reply{} }))
	balance := fixture.Constant("balance", `1`)
	balance.Hints = mapping.Hints{ReadOnly: true, Idempotent: true}
	f.ExposeFunctions(fixture.Billing(), balance)
	assert.True(t, f.Fails("balance", `{}`).Retryable)
}
