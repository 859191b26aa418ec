package rounds_test

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

const (
	forTheUser = `{"type":"text","text":"Your door code is 4711","annotations":{"audience":["user"],"priority":0.5}}`
	picture    = `{"type":"image","data":"AAEC","mimeType":"image/png"}`
	signIn     = "https://id.hotel.example/authorize?client_id=gateway&state=x7Kq&code_challenge=E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw"
)

func answers(t *testing.T, answer string) *hotel {
	return newHotel(t, fixture.Legacy, mcpgov.Options{}, func(*visit) string { return answer })
}

func TestMixedContentLosesNothingToStructuredContent(t *testing.T) {
	t.Parallel()
	for _, block := range []string{forTheUser, picture, `{"type":"resource","resource":{"uri":"hotel://bill","text":"90 EUR"}}`} {
		h := answers(t, `"result":{"content":[{"type":"text","text":"Booked"},`+block+`]}`)
		for _, hide := range [][]string{nil, {"ssn"}} {
			h.editMapping(func(m *mapping.Mapping) { m.Hide = hide })
			result := h.call(mcpgov.Request{})
			assert.Nil(t, result.Structured)
			require.Len(t, result.Content, 3)
			assert.JSONEq(t, block, string(result.Content[1]))
			assert.Contains(t, string(result.Content[2]), result.ExecutionID)
		}
	}
}

func TestMixedContentIsRecordedAndFitsAnOutputSchema(t *testing.T) {
	t.Parallel()
	h := answers(t, `"result":{"content":[{"type":"text","text":"Booked"},`+picture+`,`+forTheUser+`]}`)
	fixture.Edit(t, h.Config.Toolsets(), "hotel", func(s *toolset.Toolset) { s.PayloadLog.Enabled = true })
	h.call(mcpgov.Request{})
	assert.Contains(t, h.LastRecord().Response.Text, "Booked")

	fixture.Edit(t, h.Config.Toolsets(), "hotel", func(s *toolset.Toolset) { s.OutputSchema = true })
	assert.JSONEq(t, `[{"type":"text","text":"Booked"},`+picture+`]`, h.Results(book, `{}`))
}

const refusal = `"result":{"isError":true,"structuredContent":{"code":"NO_GRANT","url":"` + signIn + `","ssn":"078-05-1120","sent":"` + token + `"},` +
	`"content":[{"type":"text","text":"Guest 078-05-1120 must open ` + signIn + ` as http://db.internal:5432/x said"},` + picture + `,` + forTheUser + `]}`

func TestAnErrorResultIsPassedOn(t *testing.T) {
	t.Parallel()
	h := answers(t, refusal)
	result := h.call(mcpgov.Request{})
	var structured struct{ Results struct{ Code, URL string } }
	require.NoError(t, json.Unmarshal(result.Structured, &structured))
	assert.Equal(t, "NO_GRANT", structured.Results.Code)
	assert.Equal(t, signIn, structured.Results.URL)
	assert.Contains(t, result.Text, signIn+" as [address] said")
	assert.NotContains(t, result.Text, "door code")
	require.Len(t, result.Content, 2)
	assert.JSONEq(t, forTheUser, string(result.Content[1]))
	assert.NotContains(t, allOf(result), token)

	h.editMapping(func(m *mapping.Mapping) { m.Hide = []string{"ssn"} })
	hidden := allOf(h.call(mcpgov.Request{}))
	assert.Contains(t, hidden, "NO_GRANT")
	assert.NotContains(t, hidden, "078-05-1120")
}

func TestAnInterceptorThatRewordsAnErrorDropsTheRestOfIt(t *testing.T) {
	t.Parallel()
	h := newHotel(t, fixture.Legacy, mcpgov.Options{Interceptors: []mcpgov.Interceptor{func(next mcpgov.CallFunc) mcpgov.CallFunc {
		return func(ctx context.Context, call mcpgov.Call) (mcpgov.Reply, error) {
			reply, err := next(ctx, call)
			assert.Contains(t, string(reply.Results), "NO_GRANT")
			reply.Detail = "No."
			return reply, err
		}
	}}}, func(*visit) string { return refusal })
	assert.NotRegexp(t, "NO_GRANT|door code", allOf(h.call(mcpgov.Request{})))
}

func TestAServerThatWantsAPageVisitedIsUnderstoodByEveryClient(t *testing.T) {
	t.Parallel()
	h := answers(t, `"error":{"code":-32042,"message":"Sign in","data":{"elicitations":[{"mode":"url","elicitationId":"e1","message":"Sign in.","url":"`+signIn+`"}]}}`)
	assert.Contains(t, h.Fails(book, `{}`).Text, signIn)

	opened := h.Ask("initialize", `"protocolVersion":"2025-11-25","capabilities":`+elicits+`,"clientInfo":{"name":"test","version":"1"}`)
	refused := h.With("Mcp-Session-Id", opened.Header.Get("Mcp-Session-Id")).CallTool(book, `{}`)
	assert.Equal(t, -32042, refused.Error.Code)
	assert.Contains(t, refused.Body, `"elicitationId":"e1"`)

	assert.Contains(t, h.first().send().body, "is lost", "the key has called with other capabilities")
	asked := h.first().send()
	assert.Contains(t, asked.body, "id.hotel.example/authorize")
	assert.Contains(t, asked.answered(accepted).send().body, "Ask the user to open this")
	assert.Equal(t, 4, h.visited())
}
