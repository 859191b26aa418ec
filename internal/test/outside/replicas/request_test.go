package replicas

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// An object is a JSON object to be sent.
type object = map[string]any

// A statusError is an answer that is not a success.
type statusError struct {
	status int
	body   string
}

func (e *statusError) Error() string { return fmt.Sprintf("HTTP %d: %s", e.status, e.body) }

// send sends in, and decodes a successful answer into out. Either may be nil.
func (g *gateway) send(method, path, token string, in, out any) error {
	var body bytes.Buffer
	if in != nil {
		if err := json.NewEncoder(&body).Encode(in); err != nil {
			return err
		}
	}
	req, err := http.NewRequest(method, g.url+path, &body)
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", "Bearer "+token)
	req.Header.Set("Content-Type", "application/json")
	resp, err := g.client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	switch {
	case err != nil:
		return err
	case resp.StatusCode >= http.StatusMultipleChoices:
		return &statusError{resp.StatusCode, string(answer)}
	case out == nil:
		return nil
	}
	return json.Unmarshal(answer, out)
}

func (g *gateway) get(path string) error { return g.send(http.MethodGet, path, "", nil, nil) }

// A tenant is one tenant as one gateway serves it.
type tenant struct {
	*gateway
	name string
}

// admin uses the admin API, in the role that the path needs.
func (n tenant) admin(method, path string, in, out any) error {
	token := adminToken
	if strings.HasPrefix(path, "oversight") || strings.HasPrefix(path, "audit") {
		token = securityToken
	}
	return n.send(method, "/admin/api/v1/tenants/"+n.name+"/"+path, token, in, out)
}

// list reads every page of one of the admin API's lists.
func list[T any](t *testing.T, n tenant, path string) (items []T) {
	t.Helper()
	for query := (url.Values{"limit": {"1000"}}); ; {
		var page struct {
			Items []T
			Next  string
		}
		require.NoError(t, n.admin(http.MethodGet, path+"?"+query.Encode(), nil, &page))
		items = append(items, page.Items...)
		if page.Next == "" {
			return items
		}
		query.Set("after", page.Next)
	}
}

type key struct{ ID, Secret, RevokedAt string }

func (n tenant) createKey(client string) (k key, err error) {
	err = n.admin(http.MethodPost, "clients/"+client+"/keys", object{"name": "test"}, &k)
	return k, err
}

func (n tenant) revokeKey(k key) error {
	return n.admin(http.MethodPost, "clients/desk/keys/"+k.ID+"/revoke", nil, nil)
}

// unrecorded returns those of the execution IDs that have no audit record.
func (n tenant) unrecorded(t *testing.T, executionIDs []string) (missing []string) {
	t.Helper()
	recorded := map[string]bool{}
	for _, record := range list[struct{ ExecutionID string }](t, n, "audit") {
		require.False(t, recorded[record.ExecutionID], "%s is recorded twice", record.ExecutionID)
		recorded[record.ExecutionID] = true
	}
	for _, id := range executionIDs {
		if !recorded[id] {
			missing = append(missing, id)
		}
	}
	return missing
}

func (n tenant) mcp(k key, method string, params object, result any) error {
	answer := struct {
		Result any
		Error  *struct{ Message string }
	}{Result: result}
	err := n.send(http.MethodPost, "/mcp/"+n.name, k.Secret, object{"jsonrpc": "2.0", "id": 1, "method": method, "params": params}, &answer)
	if err == nil && answer.Error != nil {
		return fmt.Errorf("%s: %s", method, answer.Error.Message)
	}
	return err
}

// call has the [api] sent a tag. Every kind of refusal is an error.
func (n tenant) call(k key, tag string) (executionID string, err error) {
	var result struct {
		IsError           bool
		Content           []struct{ Text string }
		StructuredContent struct{ Provenance struct{ ExecutionID string } }
	}
	err = n.mcp(k, "tools/call", object{"name": "desk-ping", "arguments": object{"tag": tag}}, &result)
	executionID = result.StructuredContent.Provenance.ExecutionID
	if err == nil && (result.IsError || executionID == "") {
		err = fmt.Errorf("the call failed: %v", result.Content)
	}
	return executionID, err
}
