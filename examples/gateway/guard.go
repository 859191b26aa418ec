package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/payloadlog"
)

// maxGuardAnswer leaves room for the largest result, and for escapes in it.
const maxGuardAnswer = 64 << 20

// A guardQuestion is what -guard-url is sent, before a call and after it.
type guardQuestion struct {
	Stage       string          `json:"stage"`
	ExecutionID string          `json:"executionId"`
	Tenant      string          `json:"tenant"`
	Client      string          `json:"client"`
	KeyID       string          `json:"keyId,omitempty"`
	Subject     string          `json:"subject"`
	Tool        string          `json:"tool"`
	Method      string          `json:"method,omitempty"` // Set for a prompt or a resource, whose Results are the whole MCP result.
	URI         string          `json:"uri,omitempty"`
	Arguments   json.RawMessage `json:"arguments"`
	Result      *guardResult    `json:"result,omitempty"`
}

// A guardResult has Results, and any Content and Headers, for a success, and otherwise Error.
type guardResult struct {
	Results json.RawMessage   `json:"results,omitempty"`
	Content []json.RawMessage `json:"content,omitempty"`
	Headers *json.RawMessage  `json:"headers,omitempty"`
	// Meta is only shown. Any replacement drops it.
	Meta  json.RawMessage `json:"meta,omitempty"`
	Error *guardError     `json:"error,omitempty"`
}

type guardError struct {
	Message string `json:"message"`
	Detail  string `json:"detail,omitempty"`
}

// A guardAnswer replaces nothing with a member that is absent or null.
type guardAnswer struct {
	Allow     *bool            `json:"allow"`
	Message   string           `json:"message"`
	Arguments *json.RawMessage `json:"arguments"`
	Result    *json.RawMessage `json:"result"`
}

// A guard is a service that is asked about each call, and about each result of one that was sent.
type guard struct {
	url    string
	client *http.Client
}

func newGuard(address string) guard { return guard{address, newServiceClient()} }

// newServiceClient returns a client for the one URL that a flag gives.
func newServiceClient() *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = transport.MaxIdleConns
	// A redirect would take arguments and results to an address that nobody configured.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &http.Client{Transport: transport, CheckRedirect: stay}
}

func (g guard) intercept(next mcpgov.CallFunc) mcpgov.CallFunc {
	return func(ctx context.Context, call mcpgov.Call) (mcpgov.Reply, error) {
		answer, err := g.ask(ctx, "arguments", call, nil)
		if err != nil || !*answer.Allow {
			return mcpgov.Block(answer.Message), err
		}
		if answer.Arguments != nil {
			call.Arguments = *answer.Arguments
		}
		reply, err := next(ctx, call)
		if err != nil || !reply.Sent {
			return reply, err
		}

		shown := guardResult{Results: reply.Results, Content: reply.Content, Meta: reply.Meta}
		if reply.Headers != nil {
			shown.Headers = &reply.Headers
		}
		if reply.Outcome != payloadlog.OutcomeOK {
			shown.Error = &guardError{reply.Message, reply.Detail}
		}
		if answer, err = g.ask(ctx, "result", call, &shown); err != nil || !*answer.Allow {
			return mcpgov.Block(answer.Message), err
		}
		if answer.Result == nil {
			return reply, nil
		}
		return replaced(reply, *answer.Result), nil
	}
}

// replaced returns a reply with the guard's result. That is an object in the form that
// the guard was sent, or else any value, which stands for the results or the error's detail.
func replaced(reply mcpgov.Reply, result json.RawMessage) mcpgov.Reply {
	var r guardResult
	if json.Unmarshal(result, &r) != nil || r.Results == nil && r.Content == nil && r.Error == nil {
		r = guardResult{Results: result}
	}
	// The former headers may repeat what the guard has masked.
	if reply.Headers = nil; r.Headers != nil {
		reply.Headers = *r.Headers
	}
	succeeded := reply.Outcome == payloadlog.OutcomeOK
	if !succeeded { // So may the rest of an MCP server's error.
		reply.Results, reply.Content = nil, nil
	}
	switch {
	case succeeded && r.Error != nil:
		return mcpgov.Block(r.Error.Message)
	case succeeded && r.Content != nil:
		reply.Results, reply.Content = r.Results, r.Content
	case succeeded:
		reply.Results = r.Results
	case r.Error != nil:
		reply.Message, reply.Detail = r.Error.Message, r.Error.Detail
	case json.Unmarshal(result, &reply.Detail) != nil: // A model must not take a call that failed for done.
		reply.Detail = string(result)
	}
	return reply
}

// ask fails unless the guard answers with success, and says whether it allows the call.
func (g guard) ask(ctx context.Context, stage string, call mcpgov.Call, result *guardResult) (answer guardAnswer, err error) {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(guardQuestion{
		stage, call.ExecutionID, call.Caller.Tenant, call.Caller.Client, call.Caller.KeyID, call.Caller.Subject, call.Tool.Name,
		call.Method, call.URI, call.Arguments, result,
	}); err != nil {
		return answer, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, g.url, &body)
	if err != nil {
		return answer, err
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := g.client.Do(req)
	if err != nil {
		return answer, fmt.Errorf("asking the guard: %w", errors.Unwrap(err)) // Without its URL, which may hold a key.
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return answer, fmt.Errorf("the guard answered with status %d", resp.StatusCode)
	}
	data, err := io.ReadAll(http.MaxBytesReader(nil, resp.Body, maxGuardAnswer))
	if err != nil {
		return answer, fmt.Errorf("reading the guard's answer: %w", err)
	}
	if json.Unmarshal(data, &answer) != nil || answer.Allow == nil {
		return answer, errors.New(`the guard's answer is no JSON object with "allow": true or false`)
	}
	return answer, nil
}
