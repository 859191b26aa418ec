package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/payloadlog"
)

// guarded starts a gateway whose guard answers each stage with a text, or with a
// status if that is a number. It calls a tool, and returns the answer and its record.
func guarded(t *testing.T, arguments, result string, flags ...string) (body string, record payloadlog.Record, asked []string) {
	questions := make(chan string, 2)
	guard := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		question, _ := io.ReadAll(r.Body)
		questions <- string(question)
		answer := result
		if strings.Contains(string(question), `"stage":"arguments"`) {
			answer = arguments
		}
		if status, err := strconv.Atoi(answer); err == nil {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(status)
			answer = allow
		} else if answer == "never" {
			<-r.Context().Done()
		}
		fmt.Fprint(w, answer)
	}))
	defer guard.Close()
	flags = append(flags, "-db", "memory", "-config", project(t, newAPI(t, func() {})), "-guard-url", guard.URL+"/?key=guard-key-words")
	env := withTokens()
	server := start(t, env, flags...)
	body = server.ping(server.newKey()).body
	record = items[payloadlog.Record](server, env["MCPGOV_SECURITY_TOKEN"], "/tenants/acme/audit")[0]
	require.Equal(t, 0, server.stop())
	assert.NotContains(t, body+record.Reason+server.stderr.String(), "guard-key-words")
	for len(questions) > 0 {
		asked = append(asked, <-questions)
	}
	return body, record, asked
}

const allow = `{"allow":true}`

func TestTheGuardIsAskedBeforeACallAndAfterIt(t *testing.T) {
	t.Parallel()
	body, record, asked := guarded(t, allow, `{"allow":true,"arguments":null,"result":null}`)
	assert.Contains(t, body, "pong")
	require.Len(t, asked, 2)
	call := `"executionId":"` + record.ExecutionID + `","tenant":"acme","client":"helpdesk","keyId":"` + record.KeyID + `","subject":"","tool":"support-ping","arguments":{}`
	assert.JSONEq(t, `{"stage":"arguments",`+call+`}`, asked[0])
	assert.JSONEq(t, `{"stage":"result",`+call+`,"result":{"results":{"said":"pong"},"headers":{"ETag":"pong-1"}}}`, asked[1])
}

func TestTheGuardCanRefuseOrReplace(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		arguments, result, want string
		outcome                 payloadlog.Outcome
		sent                    bool
	}{
		{`{"allow":false,"message":"Ask a lead."}`, allow, "Ask a lead.", payloadlog.OutcomeBlocked, false},
		{allow, `{"allow":false,"message":"It is secret."}`, "It is secret.", payloadlog.OutcomeBlocked, true},
		{`{"allow":true,"arguments":{"unheard":1}}`, allow, "unheard", payloadlog.OutcomeInvalid, false},
		{allow, `{"allow":true,"result":{"results":{"said":1.10}}}`, `"results":{"said":1.10},"provenance"`, payloadlog.OutcomeOK, true},
		{allow, `{"allow":true,"result":{"results":7,"headers":{"ETag":"***"}}}`, `"results":7,"headers":{"ETag":"***"}`, payloadlog.OutcomeOK, true},
		{allow, `{"allow":true,"result":{"results":7,"headers":null}}`, `"results":7,"provenance"`, payloadlog.OutcomeOK, true},
		{allow, `{"allow":true,"result":{"results":7,"redacted":true}}`, `"results":7,"provenance"`, payloadlog.OutcomeOK, true},
		{allow, `{"allow":true,"result":{"content":[{"type":"text","text":"Gone."}]}}`, `{"type":"text","text":"Gone."}]`, payloadlog.OutcomeOK, true},
		{allow, `{"allow":true,"result":{"said":"***"}}`, `"results":{"said":"***"},"provenance"`, payloadlog.OutcomeOK, true},
	} {
		body, record, _ := guarded(t, c.arguments, c.result)
		assert.Contains(t, body, c.want)
		assert.NotContains(t, body, "pong")
		assert.Equal(t, c.outcome, record.Outcome)
		assert.Equal(t, &c.sent, record.Sent)
	}
}

func TestAGuardThatGivesNoClearAnswerBlocksTheCall(t *testing.T) {
	t.Parallel()
	for _, answer := range []string{"500", "307", "", "{}", `{"allow":"yes"}`, allow + "x", "never"} {
		var flags []string
		if answer == "never" {
			flags = []string{"-guard-timeout", "1s"}
		}
		for sent, answers := range map[bool][2]string{false: {answer, allow}, true: {allow, answer}} {
			body, record, _ := guarded(t, answers[0], answers[1], flags...)
			assert.NotContains(t, body, "pong", answer)
			assert.Equal(t, payloadlog.OutcomeBlocked, record.Outcome, answer)
			assert.Equal(t, &sent, record.Sent, answer)
		}
	}
}

func TestTheGuardCannotMakeASuccessOfAFailure(t *testing.T) {
	t.Parallel()
	failed := mcpgov.Reply{Outcome: payloadlog.OutcomeFailed, Message: "It failed.", Detail: "4111 is declined"}
	assert.Equal(t, mcpgov.Reply{Outcome: payloadlog.OutcomeFailed, Message: "It failed.", Detail: "masked"}, replaced(failed, []byte(`"masked"`)))
	assert.Equal(t, mcpgov.Reply{Outcome: payloadlog.OutcomeFailed, Message: "No.", Detail: "****"}, replaced(failed, []byte(`{"error":{"message":"No.","detail":"****"}}`)))
}

func TestAGuardURLThatIsEmptyOrNoURLStopsTheStart(t *testing.T) {
	t.Parallel()
	for _, address := range []string{"", "guard.example.com", "ftp://guard.example.com"} {
		c := execute(t, withTokens(), "-db", "memory", "-guard-url", address)
		assert.Contains(t, c.stderr.String(), "-guard-url needs an http or https URL")
	}
}
