package soap_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc64"
	"io"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/outside/sample"
)

// A client calls tools knowing only their listed schemas and what refusals tell it.
//
// The root of a listing cannot hold a choice. So after a refusal of a top-level argument,
// the client leaves that out or adds it. Any other refusal is a failure.
type client struct {
	*published
	// Of the samples, corrected counts those sent after a refusal.
	samples, corrected int
}

// try calls a tool with generated arguments, and returns the requests that were sent.
func (c *client) try(t *testing.T, operation string) (requests []request, _ error) {
	t.Helper()
	tool, ok := c.tools[operation]
	if !ok {
		return nil, errors.New("not published")
	}
	compiler := newCompiler()
	require.NoError(t, compiler.AddResource("urn:listed", decode(t, tool.InputSchema)))
	listed, err := compiler.Compile("urn:listed")
	require.NoError(t, err)

	for round := range uint64(rounds) {
		seed := crc64.Update(*seed*rounds+round, crc64.MakeTable(crc64.ISO), []byte(operation))
		all, err := sample.Arguments(tool.InputSchema, seed)
		fewest, errFewest := sample.Required(tool.InputSchema, seed)
		if err := errors.Join(err, errFewest); err != nil {
			return nil, fmt.Errorf("no arguments: %w", err)
		}
		for _, arguments := range []json.RawMessage{fewest, all} {
			sent, err := c.send(t, operation, listed, decode(t, arguments), decode(t, all))
			if err != nil {
				return nil, err
			}
			requests = append(requests, sent)
		}
	}
	return requests, nil
}

// send calls until a request goes out. It takes each of the spare arguments at most once.
func (c *client) send(t *testing.T, operation string, listed *jsonschema.Schema, given, spare map[string]any) (request, error) {
	t.Helper()
	c.samples++
	for refused := false; ; refused = true {
		arguments, err := json.Marshal(given)
		require.NoError(t, err)
		refusal := c.call(t, operation, string(arguments)).Error
		if len(c.received) > 0 {
			if refused {
				c.corrected++
			}
			sent := <-c.received
			return sent, sent.carries(arguments)
		}
		if len(refusal.Faults) == 0 || !correct(listed, given, spare, refusal.Faults[0].Path) {
			return request{}, fmt.Errorf("not sent: %v", refusal)
		}
	}
}

// correct adds the top-level argument at a path or leaves it out, and reports whether it could.
func correct(listed *jsonschema.Schema, given, spare map[string]any, path string) bool {
	if given[path] == nil && spare[path] != nil {
		given[path] = spare[path]
		delete(spare, path)
		return true
	}
	_, had := given[path]
	delete(given, path)
	return had && listed.Validate(given) == nil
}

// carries looks in an envelope for each string, number and boolean of the arguments,
// because a validator accepts one from which everything optional has been lost.
func (r request) carries(arguments json.RawMessage) error {
	envelope, err := parse([]byte(r.body))
	if err != nil {
		return err
	}
	all := strings.Join(envelope.values(), "\n")
	for dec := jsontext.NewDecoder(bytes.NewReader(arguments)); ; {
		token, err := dec.ReadToken()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		within, count := dec.StackIndex(dec.StackDepth())
		if isName := within == '{' && count%2 == 1; isName || !strings.ContainsRune(`"0tf`, rune(token.Kind())) {
			continue
		}
		// The type that an element is declared with need not be named.
		if text := token.String(); !strings.Contains(all, text) && dec.StackPointer().LastToken() != "xsiType" {
			return fmt.Errorf("lost: %s, which is %q", dec.StackPointer(), text)
		}
	}
}

func decode(t *testing.T, object json.RawMessage) map[string]any {
	t.Helper()
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(object))
	require.NoError(t, err)
	return value.(map[string]any)
}

func newCompiler() *jsonschema.Compiler {
	compiler := jsonschema.NewCompiler()
	compiler.UseRegexpEngine(sample.Regexp)
	compiler.AssertFormat()
	return compiler
}
