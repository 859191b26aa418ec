package clients

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/outside/rig"
)

const (
	toolsChanged   = "notifications/tools/list_changed"
	promptsChanged = "notifications/prompts/list_changed"
)

// A client is an SDK that is made to speak one version of the protocol.
type client struct {
	newSDK  func(t *testing.T, hear func(method string)) sdk
	version string
}

func forEachClient(t *testing.T, test func(t *testing.T, c client)) {
	t.Parallel()
	versions := []string{"2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"}
	for _, s := range []struct {
		name     string
		newSDK   func(*testing.T, func(string)) sdk
		versions []string
	}{
		{"go-sdk", newGoSDK, versions},
		{"mcp-go", newMCPGo, versions},
		{"typescript", newTypeScript, versions[:3]}, // It has no later one.
	} {
		for _, version := range s.versions {
			t.Run(s.name+"/"+version, func(t *testing.T) {
				t.Parallel()
				test(t, client{s.newSDK, version})
			})
		}
	}
}

// A session is a connected client. Its methods fail the test on a protocol error.
type session struct {
	t            *testing.T
	ctx          context.Context
	sdk          sdk
	heard        chan string
	instructions string
}

func (c client) connect(t *testing.T, url, token string) *session {
	t.Helper()
	s, err := c.tryConnect(t, url, token)
	require.NoError(t, err)
	return s
}

func (c client) tryConnect(t *testing.T, url, token string) (*session, error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	t.Cleanup(cancel)
	s := &session{t: t, ctx: ctx, heard: make(chan string)}
	s.sdk = c.newSDK(t, func(method string) {
		go func() { // A client must not be held up by a test that is not listening.
			select {
			case s.heard <- method:
			case <-ctx.Done():
			}
		}()
	})
	answer, err := s.sdk.connect(ctx, endpoint{url, token, c.version})
	if err != nil {
		return nil, err
	}
	hello := recode[struct{ ProtocolVersion, Instructions string }](t, answer)
	require.Equal(t, c.version, hello.ProtocolVersion)
	s.instructions = hello.Instructions
	return s, nil
}

type tool struct {
	Name, Description         string
	InputSchema, OutputSchema json.RawMessage
}

func (s *session) tools() map[string]tool {
	s.t.Helper()
	answer, err := s.sdk.listTools(s.ctx)
	require.NoError(s.t, err)
	byName := map[string]tool{}
	for _, listed := range recode[struct{ Tools []tool }](s.t, answer).Tools {
		require.NotContains(s.t, byName, listed.Name)
		byName[listed.Name] = listed
	}
	return byName
}

func (s *session) toolNames() []string {
	s.t.Helper()
	return slices.Sorted(maps.Keys(s.tools()))
}

// prompts lists the prompts, and gets the text of each.
func (s *session) prompts() map[string]string {
	s.t.Helper()
	answer, err := s.sdk.listPrompts(s.ctx)
	require.NoError(s.t, err)
	texts := map[string]string{}
	for _, p := range recode[struct{ Prompts []struct{ Name string } }](s.t, answer).Prompts {
		answer, err := s.sdk.getPrompt(s.ctx, p.Name)
		require.NoError(s.t, err)
		messages := recode[struct{ Messages []struct{ Content content } }](s.t, answer).Messages
		require.Len(s.t, messages, 1)
		texts[p.Name] = messages[0].Content.Text
	}
	return texts
}

type content struct {
	Type, Text string
	Resource   struct{ Blob []byte }
}

type result struct {
	IsError           bool
	Content           []content
	StructuredContent json.RawMessage
}

func (s *session) call(name, arguments string) result {
	s.t.Helper()
	answer, err := s.sdk.callTool(s.ctx, name, json.RawMessage(arguments))
	require.NoError(s.t, err)
	r := recode[result](s.t, answer)
	require.NotEmpty(s.t, r.Content)
	return r
}

type success struct {
	Results    json.RawMessage
	Provenance struct{ Source, RetrievedAt, LastUpdated, Completeness, ExecutionID string }
}

// succeeds calls a governed tool, whose text must repeat its structured content.
func (s *session) succeeds(name, arguments string) success {
	s.t.Helper()
	r := s.call(name, arguments)
	require.False(s.t, r.IsError, r.Content[0].Text)
	require.JSONEq(s.t, r.Content[0].Text, string(r.StructuredContent))
	return recode[success](s.t, r.StructuredContent)
}

// fails makes a call that has an error for its result, and returns what a model would read.
func (s *session) fails(name, arguments string) string {
	s.t.Helper()
	r := s.call(name, arguments)
	require.True(s.t, r.IsError, r.Content[0].Text)
	return r.Content[0].Text
}

// unknown calls a tool that the server must deny having, and returns the client's error.
func (s *session) unknown(name string) string {
	s.t.Helper()
	_, err := s.sdk.callTool(s.ctx, name, json.RawMessage(`{}`))
	require.True(s.t, s.sdk.invalidParams(err), "want the error -32602, got %v", err)
	return err.Error()
}

// hears waits for notifications, in any order.
func (s *session) hears(methods ...string) {
	s.t.Helper()
	var others []string
	for len(methods) > 0 {
		select {
		case method := <-s.heard:
			others = append(others, method)
			methods = slices.DeleteFunc(methods, func(m string) bool { return m == method })
		case <-s.ctx.Done():
			require.FailNow(s.t, "a notification did not arrive", "missing %q after %q", methods, others)
		}
	}
}

// recode reads a value's JSON as a T.
func recode[T any](t *testing.T, value any) (out T) {
	t.Helper()
	data, err := json.Marshal(value)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &out), "%s", data)
	return out
}
