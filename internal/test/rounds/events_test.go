package rounds_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// heard calls the tool, and returns its events and questions, one a line.
func (h *hotel) heard() string {
	var all strings.Builder
	r := answering(func(params string) string {
		fmt.Fprintln(&all, params)
		return suite
	})
	r.OnProgress = func(done, _ float64, message string) { fmt.Fprintln(&all, done, message) }
	r.OnLog = func(level, _ string, data json.RawMessage) { fmt.Fprintf(&all, "%s %s\n", level, data) }
	assert.False(h.T, h.call(r).IsError())
	return all.String()
}

func TestEventsArriveWhileTheCallRuns(t *testing.T) {
	inBothVersions(t, func(t *testing.T, version string) {
		arrived := make(chan string, 1)
		h := newHotel(t, version, mcpgov.Options{}, func(v *visit) string {
			v.progress(1, "looking")
			return text(fixture.Receive(t, arrived))
		})
		result := h.call(mcpgov.Request{OnProgress: func(_, _ float64, message string) { arrived <- message }})
		assert.Contains(t, allOf(result), "looking")
	})
}

func TestEventsAndQuestionsLoseTheCredentialAndAreBounded(t *testing.T) {
	t.Parallel()
	h := newHotel(t, fixture.Legacy, mcpgov.Options{}, func(v *visit) string {
		v.progress(1, "using "+token)
		v.progress(2, strings.Repeat("long ", 1000))
		v.log(`{"sent":"` + token + `","id":9007199254740993}`)
		v.log(`"` + strings.Repeat("x", 100_000) + `"`)
		v.ask(strings.Replace(whichRoom, "Which room?", "Is "+token+" yours?", 1))
		return text("done")
	})
	heard := h.heard()
	assert.Regexp(t, `(?s)1 using .*2 long .*9007199254740993.*was left out.*yours\?`, heard)
	assert.NotContains(t, heard, token)
	assert.Less(t, len(heard), 2000)
}

func TestHiddenFieldsLeakThroughNoEventOrQuestion(t *testing.T) {
	for name, hide := range map[string]func(*mapping.Mapping){
		"by name": func(m *mapping.Mapping) { m.Hide = []string{"ssn"} },
		"by rule": func(m *mapping.Mapping) { m.Endpoints = map[string]mapping.Rules{"book": fixture.Hiding("ssn")} },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := newHotel(t, fixture.Legacy, mcpgov.Options{}, func(v *visit) string {
				v.progress(1, "found 078-05-1120")
				v.log(`{"found":"078-05-1120"}`)
				v.ask(`{"method":"elicitation/create","params":{"message":"Is it 078-05-1120?","_meta":{"of":"078-05-1120"},` +
					`"requestedSchema":{"type":"object","required":["room"],"properties":{"ssn":{"type":"string","default":"078-05-1120","enum":["078-05-1120"]},` +
					`"room":{"type":"string","description":"For 078-05-1120","oneOf":[{"const":"attic","title":"That of 078-05-1120"}]}}}}}`)
				v.ask(`{"method":"elicitation/create","params":{"mode":"url","url":"https://hotel.example/pay","message":"Pay, 078-05-1120."}}`)
				return `"result":{"content":[],"structuredContent":{"ssn":"078-05-1120"}}`
			})
			h.editMapping(hide)
			heard := h.heard()
			assert.Regexp(t, `(?s)^1 \n.*"required":\["room"\].*"ssn":\{"type":"string"\}.*"const":"attic","title":"attic".*words are withheld.*hotel.example/pay`, heard)
			assert.NotContains(t, heard, "078-05-1120")
		})
	}
}

func TestAToolThatHidesFieldsCannotSample(t *testing.T) {
	const sample = `{"method":"sampling/createMessage","params":{"messages":[{"role":"user","content":{"type":"text","text":"Greet 078-05-1120"}}],"maxTokens":9}}`
	inBothVersions(t, func(t *testing.T, version string) {
		h := newHotel(t, version, mcpgov.Options{}, func(v *visit) string {
			if version == fixture.Modern {
				return needs("", sample)
			}
			v.ask(sample)
			return `"result":{"isError":true,"content":[]}`
		})
		h.editMapping(func(m *mapping.Mapping) { m.Relay, m.Hide = []mapping.Relay{mapping.Sampling}, []string{"ssn"} })
		r := h.first()
		r.can = `{"sampling":{}}`
		body := r.send().body
		assert.Contains(t, body, "asked for sampling, which is not relayed for a tool that hides fields")
		assert.NotContains(t, body, "078-05-1120")
	})
}

func TestAQuestionCallsAFieldWhatTheResultWill(t *testing.T) {
	t.Parallel()
	h := newHotel(t, fixture.Legacy, mcpgov.Options{}, func(v *visit) string {
		v.ask(`{"method":"elicitation/create","params":{"message":"Which?","_meta":{"rm_no":7},"requestedSchema":{"type":"object","properties":{"room":{"type":"string"}}}}}`)
		return `"result":{"content":[],"structuredContent":{"rm_no":7}}`
	})
	h.editMapping(func(m *mapping.Mapping) {
		m.Endpoints = map[string]mapping.Rules{"book": {Response: map[string]mapping.Field{"rm_no": {As: "number"}}}}
	})
	assert.Contains(t, h.heard(), `"_meta":{"number":7}`)
}
