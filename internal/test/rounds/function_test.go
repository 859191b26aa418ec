package rounds_test

import (
	"context"
	"encoding/json"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry"
)

type roomForm struct {
	Room string `json:"room" jsonschema:"enum=suite,enum=attic"`
}

// exposing returns a hotel whose replicas have the function as the tool "reserve", and a first round for that.
func exposing[Out any](t *testing.T, fn func(context.Context) (Out, error)) (*hotel, round) {
	h := answers(t, "")
	f := registry.Func("reserve", "Reserves a room.", func(ctx context.Context, _ struct{}) (Out, error) { return fn(ctx) })
	h.ExposeFunctions(fixture.Billing(), f)
	h.other.ExposeFunctions(fixture.Billing(), f)
	return h, round{client: h.Client, tool: "reserve", arguments: `{}`, can: elicits}
}

func (h *hotel) reserve(r mcpgov.Request) *mcpgov.Result {
	r.Tool = "reserve"
	return h.call(r)
}

func TestAFunctionAsksAnyClientAndRunsOnce(t *testing.T) {
	t.Parallel()
	var runs atomic.Int32
	h, first := exposing(t, func(ctx context.Context) (string, error) {
		runs.Add(1)
		form, err := registry.Elicit[roomForm](ctx, "Which room?")
		registry.ReportProgress(ctx, 1, 2, "reserving")
		return "reserved " + form.Room, err
	})
	assert.Regexp(t, `(?s)reserving.*reserved suite`, first.send().answered(suite).at(h.other).send().body)
	assert.EqualValues(t, 1, runs.Load())

	assert.Contains(t, h.reserve(always(suite)).Text, "reserved suite")
	assert.Contains(t, h.reserve(always(declined)).Text, "The user did not give")
	assert.Contains(t, h.reserve(always(`{"action":"accept","content":{"room":"cellar"}}`)).Text, "does not fit the form")
	assert.Contains(t, h.reserve(mcpgov.Request{}).Text, "has not declared")
}

func TestAFunctionCannotOverlookThatAccessWasWithdrawn(t *testing.T) {
	t.Parallel()
	h, _ := exposing(t, func(ctx context.Context) (string, error) {
		form, _ := registry.Elicit[roomForm](ctx, "Which room?")
		assert.Empty(t, form.Room)
		return "reserved", nil
	})
	result := h.reserve(answering(func(string) string {
		h.Revoke()
		return suite
	}))
	assert.Equal(t, payloadlog.OutcomeDenied, result.Outcome)
}

func TestAPanicAfterAQuestionFailsThatCallAlone(t *testing.T) {
	t.Parallel()
	h, first := exposing(t, func(ctx context.Context) (string, error) {
		_, _ = registry.Elicit[roomForm](ctx, "Which room?")
		panic("no rooms")
	})
	assert.Contains(t, first.send().answered(suite).send().body, "The tool failed")
	assert.Contains(t, h.LastRecord().Reason, "no rooms")
}

func TestAFunctionThatHasReturnedReachesNobody(t *testing.T) {
	t.Parallel()
	kept := make(chan context.Context, 1)
	h, _ := exposing(t, func(ctx context.Context) (string, error) {
		kept <- context.WithoutCancel(ctx)
		return "reserved", nil
	})
	r := answering(func(string) string { t.Error("the client was asked"); return suite })
	r.OnProgress = func(_, _ float64, _ string) { t.Error("the client was told") }
	h.reserve(r)
	ctx := <-kept
	registry.ReportProgress(ctx, 1, 0, "")
	_, err := registry.Elicit[roomForm](ctx, "Which room?")
	assert.Error(t, err)
}

func TestAFormMustBeFlat(t *testing.T) {
	t.Parallel()
	_, err := registry.Elicit[struct{ Rooms []roomForm }](t.Context(), "Which rooms?")
	assert.ErrorContains(t, err, `"Rooms" is no string`)
}

func TestAFunctionReturnsImagesAndResources(t *testing.T) {
	t.Parallel()
	h, _ := exposing(t, func(context.Context) (registry.Content, error) {
		return registry.Content{
			registry.Text("Reserved"), registry.Image("image/png", []byte{0, 1, 2}), registry.Audio("audio/wav", nil),
			registry.File("hotel://bill", "text/csv", []byte("90,EUR")), registry.File("hotel://map", "application/pdf", []byte{0, 1, 2}),
			registry.Link("https://hotel.example/terms", "Terms"),
		}, nil
	})
	result := h.reserve(mcpgov.Request{})
	require.Len(t, result.Content, 7, result.Text)
	content, err := json.Marshal(result.Content[:6])
	require.NoError(t, err)
	assert.JSONEq(t, `[{"type":"text","text":"Reserved"},`+picture+`,{"type":"audio","mimeType":"audio/wav","data":""},
		{"type":"resource","resource":{"uri":"hotel://bill","mimeType":"text/csv","text":"90,EUR"}},
		{"type":"resource","resource":{"uri":"hotel://map","mimeType":"application/pdf","blob":"AAEC"}},
		{"type":"resource_link","uri":"https://hotel.example/terms","name":"Terms"}]`, string(content))
	assert.Nil(t, result.Structured)
}
